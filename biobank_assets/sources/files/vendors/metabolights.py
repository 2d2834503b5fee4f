"""MetaboLights' metabolite assignment file (MAF): fixed columns of annotation, then the samples."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from biobank_assets.sources.files.formats.delivery import Delivery
from biobank_assets.sources.files.formats.layout import Format, letters
from biobank_assets.sources.files.formats.sheets import Sheets
from biobank_assets.sources.files.formats.transposed import transposed

_MARKS = {"databaseidentifier", "metaboliteidentification"}
_FIXED = ("chemical_shift", "multiplicity")
"""Those of an NMR assay. The columns of mass spectrometry are known in any table."""


def read(
    sheets: Sheets, table: Callable[[Sequence[str]], Format], exclude: Collection[str]
) -> Delivery | None:
    if not any(rows and _MARKS.issubset(map(letters, rows[0])) for rows in sheets.heads.values()):
        return None
    delivery = transposed(table(["metabolite_identification"]), sheets.name, [*exclude, *_FIXED])
    ids = delivery.described.get("database_identifier", ())
    hmdb = [key if key and key.startswith("HMDB") else None for key in ids]
    described = {**delivery.described, **({"HMDB": hmdb} if hmdb else {})}
    return replace(delivery, vendor="metabolights", described=described, notices=[])
