"""Writes small releases in CDC's formats."""

import polars as pl
import pyreadstat

from biobank_assets.sources.nhanes.added.defining import define
from biobank_assets.sources.nhanes.added.source_files import SourceFiles
from biobank_assets.sources.nhanes.harmonise import harmonise
from biobank_assets.sources.nhanes.mapping import with_added
from biobank_assets.sources.nhanes.releases import release_of
from biobank_assets.sources.nhanes.settings import NhanesCohort


def write_xpt(path, **columns):
    frame = pl.DataFrame(columns, strict=False)
    frame = frame.cast({name: pl.Float64 for name, t in frame.schema.items() if t != pl.String})
    path.parent.mkdir(parents=True, exist_ok=True)
    pyreadstat.write_xport(frame, str(path), file_format_version=5, table_name="DATA")
    return path


def write_release(folder, name, files, *, demographics="DEMO_N", size=None):
    """`files` holds each file's variables by its stem. People default to examined women of 50."""
    release = release_of(name, demographics)
    size = size or max(len(values) for file in files.values() for values in file.values())
    first = release.first_year * 100 + (50 if name == "2017-2020" else 0)
    ids = list(range(first, first + size))
    defaults = {"RIDAGEYR": 50, "RIAGENDR": 2, "RIDSTATR": 2, "RIDRETH1": 3, "INDFMPIR": 2}
    suffix = "PRP" if name == "2017-2020" else "2YR"
    defaults |= {f"WTINT{suffix}": 90, f"WTMEC{suffix}": 100}
    if name < "2003":
        defaults |= {"WTINT4YR": 36, "WTMEC4YR": 40}
    people = {variable: [value] * size for variable, value in defaults.items()}
    people |= {"SDMVSTRA": [first] * size, "SDMVPSU": [1 + row % 2 for row in range(size)]}
    paths = {}
    for stem, columns in (files | {"DEMO": people | files.get("DEMO", {})}).items():
        rows = len(next(iter(columns.values())))
        file = release.file_name(stem)
        paths[file] = write_xpt(folder / name / f"{file}.xpt", **{"SEQN": ids[:rows], **columns})
    return release, paths


def write_codebook(folder, file, **variables):
    """Each variable is its question, and then its codes' labels. A pair of codes is a range."""
    entries = []
    for name, (text, codes) in variables.items():
        facts = {"Variable Name": name, "SAS Label": text, "English Text": text}
        terms = "".join(f"<dt>{term}: </dt><dd>{value}</dd>" for term, value in facts.items())
        values = (" to ".join(map(str, c)) if isinstance(c, tuple) else c for c in codes)
        rows = zip(values, codes.values(), strict=True)
        cells = "".join(f"<tr><td>{c}</td><td>{label}</td><td>1</td></tr>" for c, label in rows)
        entries.append(f"<div><dl>{terms}</dl><table>{cells}</table></div>")
    path = folder / f"{file}.htm"
    path.write_text(f"<html><div id='Codebook'>{''.join(entries)}</div></html>", encoding="utf-8")
    return path


def defined(paths, variables):
    """The mapping of each release in `paths`, with these settings of `variables`."""
    settings = NhanesCohort(kind="nhanes", variables=variables or {}).variables
    source = SourceFiles(paths)
    found = [define(name, variable, source) for name, variable in settings.items()]
    return {release: with_added(each[release.name] for each in found) for release in paths}


def read_release(folder, name, files, variables=None):
    """A small release, harmonised."""
    release, paths = write_release(folder, name, files)
    return harmonise(release, paths, defined({release: paths}, variables)[release])


def mortality_line(participant, eligible=1, dead=0, cause=None, months=120):
    if eligible != 1:
        return f"{participant:<14}{eligible}.   ..{'':21}.  ."
    mentions = f"{cause:03}00" if cause else "   .."
    return f"{participant:<14}1{dead}{mentions}{'':21}{months + 1:<3}{months}"


def write_mortality(folder, name, lines, vintage=2019):
    path = folder / f"NHANES_{name.replace('-', '_')}_MORT_{vintage}_PUBLIC.dat"
    path.write_text("".join(f"{line}\r\n" for line in lines), newline="")
    return path
