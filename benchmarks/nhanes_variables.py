"""Adds every variable of every file by its name alone, and checks the values against the codebooks.

A name is added, or refused with its reason. One that is refused as ambiguous or as changing is
tried again in each file that has it. The codebooks are read a second time here, by other code
than the product's, for the codes that mean "Refused" and "Don't know".

    python benchmarks/nhanes_variables.py FOLDER [--files 'SLQ|DPQ'] [--list]
"""

import argparse
import html
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.content import open_content
from biobank_assets.sources.nhanes.added.defining import define
from biobank_assets.sources.nhanes.added.source_files import SourceFiles
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.mapping import Variable, with_added
from biobank_assets.sources.nhanes.releases import RELEASES, Release, demographics_of
from biobank_assets.sources.nhanes.settings import NhanesVariable
from biobank_assets.sources.xpt import read_labels, read_xpt

REASONS = {
    "is in several files": "ambiguous",
    "differs between": "its meaning changes",
    "is an amount, but": "a code among amounts",
    "look like codes": "an undocumented code",
    "several rows": "several rows a person",
    "no public XPT": "not of participants",
    "several weights": "several weights",
    "text in some": "text in some releases",
}
_REFUSAL = re.compile(
    r"(?is)<td[^>]*>\s*([\d.]+)\s*</td>\s*<td[^>]*>\s*(?:refused|don.t know)\b[^<]{0,9}<"
)


@dataclass
class Audit:
    outcomes: dict[tuple[str, str], str] = field(default_factory=dict)
    """For each variable and file (blank if it is asked for by name alone), `added` or the error."""
    codes_met: int = 0
    """The answers in the files that are a refusal or "don't know"."""
    blanked: set[tuple[str, object]] = field(default_factory=set)
    """Each variable and other value that was made null, such as a code for "Could not obtain"."""
    faults: list[str] = field(default_factory=list)
    """The columns in which such a code survives, or which differ from the file in another value."""


def audit(paths: Mapping[str, Path]) -> Audit:
    """`paths` has data files by name, and codebooks with their suffix."""
    of_release = {
        release: {
            n: p
            for n, p in paths.items()
            if demographics_of(n.removesuffix(".htm")) == release.demographics
        }
        for release in RELEASES.values()
        if release.demographics in paths
    }
    source, found = SourceFiles(of_release), Audit()
    files = {
        f: read_labels(p) for own in of_release.values() for f, p in own.items() if "." not in f
    }
    requests = {(name, ""): {"variable": name} for labels in files.values() for name in labels}
    _try(requests, source, of_release, found)
    again = {
        (name, file): {"variable": name, "file": {release.name: file}}
        for release, own in of_release.items()
        for file in own
        for name in files.get(file, ())
        if name != "SEQN" and reason(found.outcomes[name, ""]) in list(REASONS.values())[:2]
    }
    _try(again, source, of_release, found)
    return found


def reason(outcome: str) -> str:
    return next((reason for words, reason in REASONS.items() if words in outcome), outcome)


def _try(
    requests: Mapping[tuple[str, str], dict],
    source: SourceFiles,
    paths: Mapping[Release, Mapping[str, Path]],
    found: Audit,
) -> None:
    keys = {f"v{number}": key for number, key in enumerate(requests)}
    by_file: dict[tuple[Release, str], list[Variable]] = {}
    for name, key in keys.items():
        try:
            definitions = define(name, NhanesVariable(**requests[key]), source)
        except BiobankError as error:
            found.outcomes[key] = str(error)
            continue
        found.outcomes[key] = "added"
        for release in paths:
            if file := definitions[release.name].file(release):
                by_file.setdefault((release, file), []).append(definitions[release.name])
    for (release, file), variables in by_file.items():
        for variable, result in _read(release, paths[release], variables):
            key = keys[variable.name]
            if isinstance(result, str):
                found.outcomes[key] = result
            else:
                _compare(
                    result, key[0], paths[release][file], paths[release].get(f"{file}.htm"), found
                )


def _read(
    release: Release, paths: Mapping[str, Path], variables: list[Variable]
) -> Iterator[tuple[Variable, pl.DataFrame | str]]:
    """Each variable's ids and values, or its error, which halving the list isolates."""
    mapping = {n: v for n, v in with_added(variables).items() if v.is_added or v.is_required}
    try:
        people = harmonise(release, paths, mapping).people
    except BiobankError as error:
        if len(variables) == 1:
            yield variables[0], str(error)
        for half in (variables[::2], variables[1::2]) if len(variables) > 1 else ():
            yield from _read(release, paths, half)
    else:
        for variable in variables:
            yield variable, pl.DataFrame([people["participant_id"], people[variable.name]])


def _compare(
    ours: pl.DataFrame, name: str, file: Path, codebook: Path | None, found: Audit
) -> None:
    raw = _table(file, ours["participant_id"].min(), ours.height)[name]
    values = ours.to_series(1)
    is_code = raw.cast(pl.Float64, strict=False).is_in(_refusals(codebook).get(name, []))
    found.codes_met += int(is_code.sum())
    if values.filter(is_code).count():
        found.faults.append(f"{name} in {file.name} keeps a code")
    lost = raw.filter(values.is_null() & ~is_code.fill_null(False)).drop_nulls().unique()
    found.blanked |= {(name, value) for value in lost if value != ""}
    is_same = raw == values if raw.dtype == pl.String else (raw - values).abs() < 1e-8
    if not is_same.all() or raw.filter(values.is_not_null()).has_nulls():
        found.faults.append(f"{name} in {file.name} has other values")


_last: dict[Path, pl.DataFrame] = {}


def _table(file: Path, first: object, people: int) -> pl.DataFrame:
    """A row for each participant. A release's ids run without a gap."""
    if file not in _last:
        rows = read_xpt(file).rename(str.upper).unique("SEQN", keep="first")
        ids = pl.DataFrame({"SEQN": pl.arange(0, people, eager=True) + float(first)})
        _last.clear()
        _last[file] = ids.join(rows, "SEQN", "left", maintain_order="left")
    return _last[file]


@cache
def _refusals(codebook: Path | None) -> dict[str, list[float]]:
    if codebook is None:
        return {}
    with open_content(codebook) as stream:
        page = html.unescape(stream.read().decode(errors="replace"))
    parts = re.split(r'class="vartitle" id="(\w+)"', page)[1:]
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {name.upper(): [float(c) for c in _REFUSAL.findall(text)] for name, text in pairs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="CDC's files and codebooks, at any depth")
    parser.add_argument("--files", default="", help="a pattern for the files to take, beside DEMO")
    parser.add_argument("--list", action="store_true", help="print each refusal")
    options = parser.parse_args()
    stored = (p for p in options.folder.rglob("*") if re.search(r"\.(xpt|htm)(\.gz)?$", p.name))
    paths = {re.sub(r"(\.xpt)?(\.gz)?$", "", path.name): path for path in stored}
    found = audit({n: p for n, p in paths.items() if re.search(f"DEMO|{options.files}", n)})
    for title, is_alone in {"By name alone": True, "Tried again, by file": False}.items():
        outcomes = {k: o for k, o in found.outcomes.items() if (k[1] == "") == is_alone}
        print(f"{title}: {len(outcomes):,}")
        for what, count in Counter(map(reason, outcomes.values())).most_common():
            print(f"  {count:6,} {what}")
        for key, outcome in outcomes.items() if options.list else ():
            print(*[*key, outcome] * (outcome != "added"), end="\n" * (outcome != "added"))
    print(f"{found.codes_met:,} refusals and don't-knows met; {len(found.faults)} faults")
    print(f"Other values made null: {sorted(found.blanked, key=str)}")
    print(*found.faults, sep="\n")


if __name__ == "__main__":
    main()
