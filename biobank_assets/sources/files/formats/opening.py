"""Opens a file by the end of its name, and by its vendor's layout if it has one."""

import csv
import gzip
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from biobank_assets.errors import BiobankError, some
from biobank_assets.settings.file import File
from biobank_assets.sources.files.formats import typed
from biobank_assets.sources.files.formats.delimited import Delimited
from biobank_assets.sources.files.formats.layout import Format
from biobank_assets.sources.files.formats.limits import check_size
from biobank_assets.sources.files.formats.sheets import Book, Text
from biobank_assets.sources.files.formats.transposed import transposed
from biobank_assets.sources.files.vendors import (
    metabolights,
    metabolon,
    microbiome,
    mwtab,
    nightingale,
    olink,
    somascan,
)

_TEXTS = (".csv", ".tsv", ".tab", ".txt", ".gz", ".adat", ".maf", ".mwtab")
_BOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_ARCHIVES = (".zip", ".qza")
_TYPED: dict[str, Callable[[Path, str, File], Format]] = {
    **dict.fromkeys([".parquet", ".pq"], typed.parquet),
    **dict.fromkeys([".feather", ".arrow"], typed.feather),
    **dict.fromkeys([".rds", ".rda", ".rdata"], typed.r_data),
    **dict.fromkeys([".sas7bdat", ".dta", ".sav", ".zsav"], typed.ReadStat),
    ".xpt": typed.xpt,
    ".biom": microbiome.read_biom,
}
FORMATS = (*_TEXTS, *_BOOKS, *_TYPED, *_ARCHIVES)
_LIBRARIES = {"polars", "fastexcel", "pyreadstat", "rdata", "h5py", "json"}


def open_format(
    path: Path, name: str, settings: File, ids: Sequence[str], scratch: Callable[[], Path]
) -> Format:
    """`scratch` gives a folder to unpack an archive into."""
    path = _readable(path, name, scratch)
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise BiobankError(f"{name} is of no known format: {', '.join(FORMATS)}.")
    is_turned = settings.samples == "columns"
    exclude = getattr(settings, "exclude", ())
    if (sheets := open_sheets(path, name, settings)) is None:
        source = _TYPED[suffix](path, name, settings)
        return transposed(source, name, exclude) if is_turned and suffix != ".biom" else source
    for vendor in (somascan, mwtab, olink, metabolon, nightingale):
        if not settings.header_row and (delivery := vendor.read(sheets)):
            return delivery

    def table(ids: Sequence[str]) -> Format:
        if isinstance(sheets, Book):
            return typed.Workbook(sheets, ids)
        return Delimited(path, name, settings.model_copy(update={"encoding": sheets.encoding}), ids)

    for layout in (metabolights, microbiome):
        if delivery := layout.read(sheets, table, exclude):
            return delivery
    return transposed(table(()), name, exclude) if is_turned else table(ids)


def open_sheets(path: Path, name: str, settings: File) -> Book | Text | None:
    """None unless the file is text or a workbook."""
    readers = dict.fromkeys(_TEXTS, Text) | dict.fromkeys(_BOOKS, Book)
    reader = readers.get(path.suffix.lower())
    return reader(path, name, settings) if reader else None


def _unpacked(path: Path, name: str, folder: Path) -> Path:
    """The only table in an archive. QIIME 2 keeps it under `data`."""
    with zipfile.ZipFile(path) as archive:
        tables = [
            member
            for member in archive.infolist()
            if (inner := PurePath(member.filename.lower())).suffix in {*FORMATS} - {*_ARCHIVES}
            and not inner.name.startswith((".", "readme", "checksum", "md5"))
            and "provenance" not in inner.parts
        ]
        if len(tables) != 1:
            held = some(member.filename for member in tables) or "no table"
            raise BiobankError(f"{name} holds {held}. Unpack it, and name the file to read.")
        check_size(name, "bytes when unpacked", tables[0].file_size)
        return Path(archive.extract(tables[0], folder))


def _readable(path: Path, name: str, scratch: Callable[[], Path]) -> Path:
    """The file, unpacked if its reader could not. Only text is read as it is gzipped."""
    if path.suffix.lower() in _ARCHIVES:
        return _unpacked(path, name, scratch())
    if path.suffix.lower() != ".gz" or Path(path.stem).suffix.lower() not in (*_BOOKS, *_TYPED):
        return path
    with gzip.open(path) as packed, (plain := scratch() / path.stem).open("wb") as stream:
        shutil.copyfileobj(packed, stream)
    return plain


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Gives the libraries' errors the file's name."""
    try:
        yield
    except FileNotFoundError:
        raise BiobankError(f"There is no file {name}. Paths start at the project folder.") from None
    except Exception as error:
        damaged = OSError, EOFError, UnicodeError, csv.Error, zlib.error, zipfile.BadZipFile
        library = type(error).__module__.partition(".")[0].strip("_")
        if not isinstance(error, damaged) and library not in _LIBRARIES:
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        raise BiobankError(
            f"{name} cannot be read: {cause}. Check that it is whole, that its name ends as its "
            "format does, and its `encoding`."
        ) from error
