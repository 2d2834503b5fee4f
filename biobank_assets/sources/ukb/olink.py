"""UK Biobank's Olink data, from the long table or from a wide table for each instance."""

import re

import polars as pl
import polars.selectors as cs

from biobank_assets.cohort.cohort import ROW
from biobank_assets.errors import BiobankError
from biobank_assets.settings.file import File
from biobank_assets.sources.files.cells import comparable
from biobank_assets.sources.files.file_settings import Long, Modality
from biobank_assets.sources.files.modalities import expect_modality, read_modality
from biobank_assets.sources.files.roster import Roster
from biobank_assets.sources.files.table import Folder
from biobank_assets.sources.ukb.fields import ID_COLUMNS
from biobank_assets.sources.ukb.participants import open_table
from biobank_assets.sources.ukb.settings import UkbCohort


def read_olink(folder: Folder, settings: UkbCohort, roster: Roster) -> pl.DataFrame | None:
    """NPX by gene symbol in lower case, as the wide tables name it."""
    frames = []
    for at, table in enumerate(settings.olink):
        for instance, modality in _by_instance(folder, settings, table, at).items():
            part = open_table(folder, f"olink.{at}.{instance}", modality)
            chosen = expect_modality(part, modality, reserved=())
            values = read_modality(roster.join(part), modality, chosen)
            values = values.select(cs.numeric())  # a column of remarks is no protein
            frames.append(values.filter(roster.samples["instance"].gather(values[ROW]) == instance))
    if not frames:
        return None
    return _merged(frames)


def _merged(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Tables may share out the people, the instances or the proteins."""
    rows = pl.concat(frame[ROW] for frame in frames).unique().sort()
    proteins: dict[str, pl.Series] = {}
    for frame in frames:
        for values in rows.to_frame().join(frame, ROW, "left", maintain_order="left").drop(ROW):
            if (earlier := proteins.get(values.name)) is not None and (earlier != values).any():
                raise BiobankError(
                    f"Two `olink` tables differ on {values.name!r} at one instance. Keep one."
                )
            proteins[values.name] = values if earlier is None else earlier.fill_null(values)
    return pl.DataFrame([rows, *proteins.values()])


def _by_instance(folder: Folder, settings: UkbCohort, table: File, at: int) -> dict[int, Modality]:
    file = folder.open(table, ID_COLUMNS)
    modality = Modality(**table.model_dump(exclude_unset=True))
    if "protein_id" not in file:
        named = re.search(r"instance_?(\d)", file.name.rpartition("/")[2].lower())
        is_only = len(settings.instances) == 1
        if not (named or is_only) and len(settings.olink) != len(settings.instances):
            raise BiobankError(f"Name {file.name} after its instance, as in olink_instance_0.csv.")
        instance = int(named[1]) if named else settings.instances[0 if is_only else at]
        modality = modality.model_copy(update={"rename": file.without_table_name()})
        return {instance: modality} if instance in settings.instances else {}
    file.expect([c for c in ID_COLUMNS if c in file] + ["protein_id", "ins_index"], ["result"])
    ids = folder.rows(file, table, ["protein_id"])["protein_id"].text().drop_nulls().unique()
    if not ids.str.contains(r"^[\d.]+$").all():
        names = dict(zip(ids, _plain(ids), strict=True))
    elif settings.olink_coding is None:
        raise BiobankError(f"{file.name} numbers its proteins. Set `olink_coding` to coding 143.")
    else:
        names = _symbols(folder, settings.olink_coding)
    long = Long(name="protein_id", value="result", names=names)
    present = set(comparable(folder.rows(file, table, ["ins_index"])["ins_index"].text().unique()))
    return {
        instance: modality.model_copy(
            update={"long": long, "keep": {"ins_index": (str(instance),)}}
        )
        for instance in settings.instances
        if str(instance) in present
    }


def _symbols(folder: Folder, coding: File) -> dict[str, str]:
    rows = folder.rows(folder.open(coding, ["coding"]), coding, ["coding", "meaning"])
    named = pl.DataFrame({"id": rows["coding"].text(), "symbol": _plain(rows["meaning"].text())})
    return dict(named.drop_nulls().rows())


def _plain(symbols: pl.Series) -> pl.Series:
    return symbols.str.extract("^([^;]+)").str.to_lowercase().str.replace_all(r"\W", "_")
