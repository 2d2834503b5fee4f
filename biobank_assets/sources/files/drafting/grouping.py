"""Which of a folder's files belong together: joined on an id, or stacked."""

import re
from itertools import chain

import polars as pl

from biobank_assets.sources.files.cells import comparable
from biobank_assets.sources.files.drafting.previews import Preview, looks_like_id
from biobank_assets.sources.files.formats.layout import fold
from biobank_assets.sources.files.parts import respelled
from biobank_assets.sources.files.roles import with_usual_sexes

_PART = r"train(ing)?|test(ing)?|valid(ation)?|val|dev|hold_?out|\d+|[\W_]"


def group_by_ids(previews: list[Preview]) -> list[list[Preview]]:
    """Files that share ids form a cohort. Settles each file's id as the one that is shared."""
    left = sorted(previews, key=lambda preview: not preview.roles)
    groups = []
    while left:
        first, *left = left
        options = {column: _sharing(first, column, left) for column in first.candidates}
        first.id = max(
            options, key=lambda c: (len(options[c]), sum(c == o for _, o in options[c])), default=""
        )
        group = [first]
        for member in group:
            for preview, column in _sharing(member, member.id, left) if member.id else ():
                preview.id = column
                group.append(preview)
                left.remove(preview)
        groups += _split(_stacked(group))
    return _merged(groups)


def _sharing(first: Preview, column: str, previews: list[Preview]) -> list[tuple[Preview, str]]:
    """The files of which a candidate id shares much of the smaller set."""
    ids, found = first.candidates[column], []
    for preview in previews:
        for other, own in sorted(preview.candidates.items(), key=lambda item: item[0] != column):
            shared = respelled(own, ids).is_in(ids.implode()).sum()
            times = 2 if ids.str.contains(r"^\D?\d{1,4}$").all() else 10  # short ids meet by chance
            is_shared = shared > 1 and times * shared >= min(len(ids), len(own))
            if is_shared and not _merely_collide(first, column, preview, other):
                found.append((preview, other))
                break
    return found


def _merely_collide(first: Preview, column: str, second: Preview, other: str) -> bool:
    """Two studies may both count their people from 1. Then sexes or ages disagree."""
    for role in {"sex", "age"} & first.roles.keys() & second.roles.keys():
        sides = [
            pl.DataFrame({"id": preview.cells[key].text(), "value": _plain(preview, role)})
            for preview, key in [(first, column), (second, other)]
        ]
        pairs = sides[0].unique("id").join(sides[1].unique("id"), "id").drop_nulls()
        ours, theirs = pairs["value"], pairs["value_right"]
        if role == "sex":  # in any coding
            is_same = pairs.group_by("value", "value_right").len().top_k(2, by="len")[
                "len"
            ].sum() >= 0.8 * len(pairs)
        else:
            apart = (ours.cast(float, strict=False) - theirs.cast(float, strict=False)).drop_nulls()
            is_same = ((apart - (apart.median() or 0)).abs() <= 3).sum() >= 0.7 * len(apart)
        if not is_same:
            return True
    folders = {preview.path.rpartition("/")[0].partition("/")[0] for preview in (first, second)}
    ids, own = first.candidates[column], second.candidates[other]
    is_counted = ids.str.contains(r"^\d{1,4}$").all() and len(ids) != len(own)
    is_apart = len(folders) > 1 and "" not in folders
    return is_counted and (
        is_apart
        or (not (looks_like_id(column) and looks_like_id(other)) and ids.cast(int).min() in (0, 1))
    )


def _plain(preview: Preview, role: str) -> pl.Series:
    return comparable(with_usual_sexes(preview.cells[preview.roles[role]].text()))


def _stacks_on(first: Preview, second: Preview) -> bool:
    """The same columns, or the same vendor's taxa, for other people."""
    is_alike = set(map(fold, first.file.columns)) == set(map(fold, second.file.columns))
    is_alike |= first.file.is_counts and first.file.vendor == second.file.vendor
    if not (is_alike and first.id and second.id) or first.is_transposed != second.is_transposed:
        return False
    return not any(second.ids.is_in(part.ids.implode()).any() for part in [first, *first.stacked])


def _stacked(group: list[Preview]) -> list[Preview]:
    kept: list[Preview] = []
    for preview in group:
        if base := next((other for other in kept if _stacks_on(other, preview)), None):
            base.stacked.append(preview)
        else:
            kept.append(preview)
    return kept


def _split(group: list[Preview]) -> list[list[Preview]]:
    """Files that meet only in a table that lists everyone are cohorts that each use that table."""

    def meet(first: Preview, second: Preview) -> bool:
        ours, theirs = (
            pl.concat(p.ids for p in (preview, *preview.stacked)) for preview in (first, second)
        )
        return respelled(theirs, ours).is_in(ours.implode()).any()

    for hub in group if len(group) > 2 else ():
        parts: list[list[Preview]] = []
        for preview in (preview for preview in group if preview is not hub):
            met = [part for part in parts if any(meet(preview, other) for other in part)]
            parts = [*(part for part in parts if part not in met), [*chain(*met), preview]]
        if len(parts) > 1:
            return [[*part, hub] if not hub.roles else [hub, *part] for part in parts]
    return [group]


def _merged(groups: list[list[Preview]]) -> list[list[Preview]]:
    """Groups whose files pair up, as `train` and `test` or as numbered parts, are one cohort."""
    kept: list[list[Preview]] = []
    for group in groups:
        for base in kept:
            pairs = [
                (next((b for b in base if _are_parts(b, preview)), None), preview)
                for preview in group
            ]
            if len(base) == len(group) == len({first for first, _ in pairs} - {None}):
                for first, preview in pairs:
                    assert first
                    first.stacked += [preview, *preview.stacked]
                break
        else:
            kept.append(group)
    return kept


def _are_parts(first: Preview, second: Preview) -> bool:
    stems = {re.sub(_PART, "", preview.path.lower()) for preview in (first, second)}
    return (len(stems) == 1 or first.file.vendor is not None) and _stacks_on(first, second)
