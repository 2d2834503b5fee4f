"""The definition, in each release, of a variable that summarises several rows a person."""

from typing import Any

import polars as pl

from biobank_assets.errors import BiobankError
from biobank_assets.sources.nhanes.added import prescriptions
from biobank_assets.sources.nhanes.added.rows import names_in_summary, summarise, summary_column
from biobank_assets.sources.nhanes.added.source_files import SourceFiles
from biobank_assets.sources.nhanes.codebook import Entry
from biobank_assets.sources.nhanes.mapping import ID, Variable, declared, holds
from biobank_assets.sources.nhanes.releases import Release
from biobank_assets.sources.nhanes.settings import NhanesVariable


def define_summary(name: str, settings: NhanesVariable, source: SourceFiles) -> dict[str, Variable]:
    sql, kinds = settings.summary or "", {}
    found: dict[Release, dict[str, Any]] = {}
    problem = BiobankError(f"No NHANES release has the `file` of {name!r}. Check its name.")
    for release in source.releases:
        file = settings.named_file(release)
        found[release] = {"files": {release.name: file}} if file else {}
        if not (file and source.path(release, file)):
            continue
        try:
            kinds[release] = holds(summarise(sql, _no_rows(source, release, file))["value"])
        except BiobankError as error:  # a release may lack one of its variables
            found[release]["why"] = str(error)
            lacks_drugs = prescriptions.is_prescriptions(file) and not source.path(
                release, prescriptions.DRUGS
            )
            hint = f" The source lacks {prescriptions.DRUGS}, CDC's table of drugs." * lacks_drugs
            problem = BiobankError(f"For {name!r} in {file}: {error}{hint}")
            continue
        codebook, given = source.codebook(release, file), release.pick(settings.missing or {})
        read = [n for n in names_in_summary(sql) if n in source.labels(release, file) and n != ID]
        found[release] |= {
            "summary": sql,
            "codes": {n: _codes_in_rows(name, n, codebook.get(n), given) for n in read},
            "may_hide_codes": not codebook and given != (),
        }
    if not kinds:
        raise problem
    shared = {"holds": next(reversed(kinds.values())), "from": f'"{summary_column(name)}"'}
    return {r.name: declared(name, settings, **shared, **own) for r, own in found.items()}


def _codes_in_rows(
    name: str, variable: str, entry: Entry | None, given: tuple[float, ...] | None
) -> list[float]:
    if entry is None or given == ():
        return list(given or ())
    for code in entry.special:
        if code.count and code.value not in (given or ()):
            raise BiobankError(
                f"{variable} is an amount, but its code {code.value:g} means “{code.label}”. Give "
                f"{name!r} `missing: [{code.value:g}]`, or `missing: []` and treat every code in "
                "its `summary`."
            )
    return sorted({*entry.missing, *(given or ())})


def _no_rows(source: SourceFiles, release: Release, file: str) -> pl.DataFrame:
    """A file's columns as a summary sees them."""
    labels = source.labels(release, file)
    rows = pl.DataFrame(
        schema={n: pl.String if of.is_text else pl.Float64 for n, of in labels.items()}
    )
    if ID not in rows:
        raise BiobankError(f"{file} has no {ID}, so it is not a file of participants.")
    if not prescriptions.is_prescriptions(file):
        return rows
    drugs = prescriptions.read_drugs(source.path(release, prescriptions.DRUGS))
    return prescriptions.joined(rows, drugs)
