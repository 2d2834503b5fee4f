"""CDC and the GWAS Catalog on loopback, with their paths, their odd rows and their faults."""

import csv
import gzip
import html
import io
import json
import re
import threading
import zipfile
import zlib
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, urlsplit

LISTING = "/nchs/nhanes/search/datapage.aspx"
VARIABLES = "/nchs/nhanes/search/variablelist.aspx"
MORTALITY = "/pub/Health_Statistics/NCHS/datalinkage/linked_mortality/"
CATALOG = "gwas-catalog-associations_ontology-annotated-full.zip"
METADATA = "/gwas/rest/api/v2/metadata"

NOT_FOUND = b"<!DOCTYPE html><html><body><h1>Page Not Found</h1></body></html>"
HEADINGS = ("Years", "Data File Name", "Doc File", "Data File", "Date Published")
VARIABLE_HEADINGS = (
    *("Variable Name", "Variable Description", "Data File Name", "Data File Description"),
    *("Begin Year", "EndYear", "Component", "Use Constraints"),
)
ODD_ROWS = (
    ("2003-2004", "Restricted", "<a href='x.htm'>GEO_C Doc</a>", "RDC Only", "May 2010"),
    ("2005-2006", "No link", "<a href='#'>SSX_D Doc</a>", "<a href='#'>SSX_D Data</a>", "May 2012"),
    ("2005-2006", "Zip", "PAXRAW_D Doc", "<a href='/PAXRAW_D.zip'>Data [ZIP]</a>", "June 2008"),
    ("2011-2012", "FTP", "PAX80_G Doc", "<a href='ftp://127.0.0.1/pax_g/'>Data</a>", "May 2022"),
    ("2001-2006", "Note", "", "<a href='../vitamind/analyticalnote.aspx?b=1'>VID</a>", "May 2015"),
    ("1999-2000", "Gone", "SSOLD_A Doc", "", "Withdrawn"),
    ("A row that spans the table",),
)


@dataclass
class Entry:
    """A file on the server. One without a `component` is in no listing."""

    path: str
    content: bytes | Path
    years: str = ""
    component: str | None = None
    published: str = ""

    def read(self):
        is_stored = isinstance(self.content, Path)
        return gzip.decompress(self.content.read_bytes()) if is_stored else self.content


class StandIn:
    """Serves the NHANES files of a folder that has a LISTING.tsv, and a catalogue if given.

    Use it as a context manager, and give `url` to both sources. Files are known by names such as
    `DEMO_J.xpt`. `withheld` holds releases to hide, and `downloads` the files sent so far.
    """

    def __init__(self, nhanes=None, catalog=None, withheld=()):
        self.entries, self.withheld, self.downloads = {}, set(withheld), []
        self.has_validators = True
        self.variables = None
        """The rows of the list of variables, if it is served."""
        self.catalog_date = "2020-03-08"
        self._faults = defaultdict(list)
        if nhanes:
            self._add_folder(nhanes)
        if catalog:
            self.release_catalog(gzip.decompress(catalog.read_bytes()))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def fail(self, name, *faults):
        """The next requests for a file, or for a listing such as `Laboratory`, meet these in turn:
        a status, `html` (under 200), `disguised` (the same, typed as data), `cut` (the connection
        drops) or `short` (half of the body, with a length to match)."""
        self._faults[name] = list(faults)

    def add(self, name, content, years, component="Demographics"):
        """Publishes a data file, or with no component a mortality file."""
        folder = f"/Nchs/Data/Nhanes/Public/{years[:4]}/DataFiles/" if component else MORTALITY
        self.entries[name] = Entry(folder + name, content, years, component, "May 2027")

    def document(self, folder, *patterns):
        """Adds a folder's files and codebooks, and its list of the variables of those files.

        Only files whose names match are served from then on, beside mortality files.
        """
        with gzip.open(folder / "VARIABLES.tsv.gz", "rt", encoding="utf-8") as listed:
            rows = list(csv.reader(listed, delimiter="\t"))[1:]
        self.variables = [row for row in rows if any(re.fullmatch(p, row[2]) for p in patterns)]
        files = {row[2]: (f"{row[4]}-{row[5]}", row[6]) for row in self.variables}
        for path in folder.glob("*/*.xpt.gz"):
            if (name := path.name.split(".")[0]) in files:
                self.add(f"{name}.xpt", path, *files[name])
        self.entries = {n: e for n, e in self.entries.items() if n[:-4] in files or "_MORT_" in n}
        for name, entry in list(self.entries.items()):
            if (path := folder / "codebooks" / f"{name[:-4]}.htm.gz").exists():
                self.entries[path.stem] = Entry(f"{entry.path[:-4]}.htm", path, entry.years)

    def revise(self, name, content, published=None):
        """Replaces a file, and its listed date if one is given."""
        entry = self.entries[name]
        entry.content, entry.published = content, published or entry.published

    def release_catalog(self, table, date=None):
        archive = io.BytesIO()
        with zipfile.ZipFile(archive, "w") as zipped:
            member = zipfile.ZipInfo("gwas-catalog-download-associations-alt-full.tsv")
            zipped.writestr(member, table, zipfile.ZIP_DEFLATED, 1)
        path = f"/pub/databases/gwas/releases/latest/{CATALOG}"
        self.entries[CATALOG] = Entry(path, archive.getvalue())
        self.catalog_date = date or self.catalog_date

    def answer(self, method, url):
        """The status, headers and body of a reply. A test may turn the body into chunks."""
        path, query = urlsplit(url).path, parse_qs(urlsplit(url).query)
        name = query["Component"][0] if path == LISTING else PurePosixPath(path).name
        entry = self._served().get(name)
        headers = {"Content-Type": "text/html"}
        if path == LISTING:
            body = self._listing(name)
        elif path == VARIABLES and self.variables:
            rows = (row for row in self.variables if row[6] == query["Component"][0])
            body = _page(VARIABLE_HEADINGS, [map(html.escape, row) for row in rows])
            self.downloads.append(name)
        elif path == MORTALITY:
            links = (f"<A HREF='{e.path}'>{n}</A>" for n, e in self._served().items())
            body = f"<pre>{'<br>'.join(a for a in links if MORTALITY in a)}</pre>".encode()
        elif path == METADATA:
            body = json.dumps({"data_release_date": self.catalog_date}).encode()
        elif entry and entry.path == path:
            body, headers = entry.read(), {"Content-Type": "application/octet-stream"}
            headers |= {"Content-Type": "text/html"} if name.endswith(".htm") else {}
            if self.has_validators:
                headers["ETag"] = f'"{zlib.crc32(body)}"'
            self.downloads += [name] * (method == "GET")
        else:
            return 200 if path.startswith("/Nchs") else 404, headers, NOT_FOUND
        fault = self._faults[name].pop(0) if method == "GET" and self._faults[name] else None
        return _with_fault(fault, headers, body)

    def _served(self):
        return {name: e for name, e in self.entries.items() if e.years not in self.withheld}

    def _add_folder(self, folder):
        stored = {path.name.removesuffix(".gz"): path for path in folder.rglob("*.gz")}
        with (folder / "LISTING.tsv").open(encoding="utf-8") as listing:
            for row in csv.DictReader(listing, delimiter="\t"):
                if (name := f"{row['name']}.xpt") in stored:
                    facts = row["years"], row["component"], row["date_published"]
                    self.entries[name] = Entry(row["data_url"], stored[name], *facts)
        for name, path in stored.items():
            if "_MORT_" in name:
                self.add(name, path, "-".join(name.split("_")[1:3]), component=None)

    def _listing(self, component):
        rows = list(ODD_ROWS)
        for name, entry in self._served().items():
            if entry.component == component:
                stem, link = name.removesuffix(".xpt"), html.escape(entry.path)
                documentation = f"<a href='{link.replace('.xpt', '.htm')}'>{stem} Doc</a>"
                data = f"<a href='{link}'>{stem} Data [XPT - 1 MB]</a>"
                rows.append((entry.years, "A &amp; B", documentation, data, entry.published))
        return _page(HEADINGS, rows)


def _page(headings, rows):
    heading = "".join(f"<th>{text}</th>" for text in headings)
    cells = ("".join(f"<td>\n {cell} </td>" for cell in row) for row in rows)
    table = "".join(f"<tr>{row}</tr>" for row in (heading, *cells))
    return f"<html><body><table id='GridView1'>{table}</table></body></html>".encode()


def _with_fault(fault, headers, body):
    if isinstance(fault, int):
        return fault, {"Content-Type": "text/html", "Retry-After": "0"}, b"<html>Error</html>"
    if fault == "html":
        return 200, {"Content-Type": "text/html"}, NOT_FOUND
    if fault == "disguised":
        return 200, headers, NOT_FOUND
    if fault == "cut":  # at the end of a record, where only the stated length can tell
        return 200, headers | {"Content-Length": len(body)}, body[: len(body) // 160 * 80]
    return 200, headers, body[: len(body) // 160 * 80 + 27] if fault else body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = self.server.stand_in.answer(self.command, self.path)
        self.send_response(status)
        if "Content-Length" not in headers:
            self.send_header("Content-Length", str(len(body)))
        for key, value in headers.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.writelines([body] if isinstance(body, bytes) else body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
