"""Finds the weights that a release's files carry, and the one that each column calls for."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from biobank_assets.cohort.design import SurveyDesign, Weight
from biobank_assets.errors import BiobankError, did_you_mean
from biobank_assets.sources.nhanes import mapping, recode, releases

_WEIGHT = re.compile(r"WT\w*(?<!\d\d)")  # replicate weights end in two digits
_FOUR_YEAR = re.compile(r"\w*4(YR?)?")
_DIETARY, _SECOND_DAY = "WTDR", re.compile(r"(P_)?D[RS]2")
_NEARLY_ALL = 0.8
_AFTER_GAP = "CDC advises against pooling across the break in fieldwork after March 2020"


def is_weight(variable: str) -> bool:
    return _WEIGHT.fullmatch(variable) is not None


class Weighting:
    """The weights of one release. Its files have a row for each participant, in one order."""

    def __init__(self, release: releases.Release, files: Mapping[str, pl.DataFrame]) -> None:
        self._release, self._files = release, files
        self._known = dict(mapping.sample_weights())
        is_after_gap = release.first_year >= releases.FIRST_YEAR_AFTER_GAP
        self.design = SurveyDesign(
            weights={name: _in_design(name, weight) for name, weight in self._known.items()},
            default_weight=mapping.EXAM,
            weight_of={release.name: {}},
            release_years={release.name: release.years},
            joint_releases=releases.FOUR_YEAR,
            never_pooled=(releases.SAME_PEOPLE,),
            weighted_alone={release.name: _AFTER_GAP} if is_after_gap else {},
        )
        """Its mappings grow as columns are given their weights."""
        self._weight_of = self.design.weight_of[release.name]
        self._done: set[tuple[str, str]] = set()
        self.values: dict[str, pl.Series] = {}
        """Each weight that has been called for, by the name of its column."""
        for name in (mapping.INTERVIEW, mapping.EXAM):
            self._read(name, release.demographics)

    def assign(self, variable: mapping.Variable, file: str) -> None:
        """Reads and names the weight of a variable in a file."""
        if variable.parent and variable.is_added:
            self._weight_of[variable.name] = self._weight_of[variable.parent.name]
            return
        if chosen := self._release.pick(variable.weight_variable):
            carried = [self._chosen(chosen, variable, file)]
        else:
            own = [w for w in self._carried(file) if not _is_of_other_day(w, file)]
            named = dict.fromkeys(self._name(weight, file) for weight in own)
            carried = [name for name in named if name not in (mapping.INTERVIEW, mapping.EXAM)]
        design = self.design
        depth = {weight: len(design.samples_around(weight)) for weight in carried}
        weight = max(depth, key=depth.__getitem__) if carried else self._general(variable, file)
        if not set(carried) <= set(design.samples_around(weight)):
            raise BiobankError(
                f"{file} has several weights ({', '.join(self._carried(file))}). Give the one "
                f"that suits {variable.name!r} as its `weight` in biobank.yaml."
            )
        if (weight, file) not in self._done:
            self._read(weight, file)
        self._weight_of[variable.name] = weight

    def derive(self, name: str, inputs: Iterable[str]) -> None:
        """Names the weight of a column that is computed from others."""
        measured = [column for column in inputs if column in self._weight_of]
        self._weight_of[name] = self.design.weight_for(measured, self._release.name)

    def finished(self) -> SurveyDesign:
        """The design, with the weights that each may replace, as found from who is in each sample.

        NCHS advises the weight of the smallest sample in an analysis. That holds if the other
        samples have nearly all its people, or were asked of everyone, as the dietary recalls are.
        It does not hold for two subsamples that were drawn apart.
        """
        members = {}
        for name in self._known:
            columns = (self.values.get(name + suffix) for suffix in ("", mapping.FOUR_YEAR_SUFFIX))
            if (values := next((c for c in columns if c is not None), None)) is not None:
                members[name] = (values > 0).fill_null(False)
        depth = {name: len(self.design.samples_around(name)) for name in members}
        ordered = sorted(members, key=lambda name: (members[name].sum(), -depth[name]))

        def may_replace(weight: str, other: str) -> bool:
            shared, size = int((members[weight] & members[other]).sum()), int(members[weight].sum())
            is_of_everyone = mapping.PHLEBOTOMY not in self.design.samples_around(other)[1:]
            return shared > 0 and (is_of_everyone or shared >= _NEARLY_ALL * size)

        found = {
            weight: tuple(other for other in ordered[at + 1 :] if may_replace(weight, other))
            for at, weight in enumerate(ordered)
        }
        return self.design.model_copy(update={"stands_for": {self._release.name: found}})

    def _general(self, variable: mapping.Variable, file: str) -> str:
        """An added variable is of the interview if anyone who was not examined has a value."""
        if not variable.is_added:
            return variable.weight
        read = self._files[file].select(recode.inputs(variable, self._release))
        has_value = read.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        is_unexamined = self.values[mapping.EXAM].fill_null(0) == 0
        return mapping.INTERVIEW if (has_value & is_unexamined).any() else mapping.EXAM

    def _carried(self, file: str) -> list[str]:
        """A file's weights for one release or, if it has no other, its four-year weight."""
        weights = list(filter(is_weight, self._files[file].columns))
        return [name for name in weights if not _FOUR_YEAR.fullmatch(name)] or weights

    def _chosen(self, chosen: str, variable: mapping.Variable, file: str) -> str:
        read = (weight for name, weight in self._known.items() if name in self.values)
        general = [variable for weight in read for variable in weight.variables]
        if chosen not in (*self._carried(file), *general):
            raise BiobankError(
                f"{file} has no weight {chosen}, which {variable.name!r} names. "
                + did_you_mean(chosen, [*self._carried(file), *general])
            )
        return self._name(chosen, file)

    def _name(self, variable: str, file: str) -> str:
        """The weight that CDC's variable holds. An undeclared one is a subsample of its own."""
        for name, weight in self._known.items():
            if variable in (*weight.variables, weight.joint):
                return name
        weights = filter(is_weight, self._files[file].columns)
        joint = [name for name in weights if _FOUR_YEAR.fullmatch(name)]
        if len(joint) > 1:
            joint = [name for name in joint if name == variable.replace("2Y", "4Y")]
        name = f"{variable.lower()}_weight"
        own = () if variable in joint else (variable,)
        within = mapping.EXAM if variable.startswith(_DIETARY) else mapping.PHLEBOTOMY
        self._known[name] = mapping.SampleWeight(
            about="", variables=own, joint=next(iter(joint), None), within=within
        )
        self.design.weights[name] = _in_design(name, self._known[name])
        return name

    def _read(self, name: str, file: str) -> None:
        """Files that share a weight agree on it, but may cover different ages."""
        self._done.add((name, file))
        frame, weight = self._files[file], self._known[name]
        for column, variables in {
            name: weight.variables,
            name + mapping.FOUR_YEAR_SUFFIX: (weight.joint,),
        }.items():
            for values in (frame[v] for v in variables if v in frame.columns):
                known = self.values.get(column)
                self.values[column] = values if known is None else known.fill_null(values)
        if name not in self.values and name + mapping.FOUR_YEAR_SUFFIX not in self.values:
            raise BiobankError(
                f"{file} lacks its weight, {' or '.join(weight.variables)}. "
                "Check that it is CDC's file, or update biobank-assets."
            )


def _is_of_other_day(weight: str, file: str) -> bool:
    """A dietary file carries the weights of both recalls. The second day's are for its files."""
    is_second_day = _SECOND_DAY.match(file) is not None
    return weight.startswith(f"{_DIETARY}D1" if is_second_day else f"{_DIETARY}2D")


def _in_design(name: str, weight: mapping.SampleWeight) -> Weight:
    return Weight(within=weight.within, joint=name + mapping.FOUR_YEAR_SUFFIX)
