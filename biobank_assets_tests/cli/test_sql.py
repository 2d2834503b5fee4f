"""What `biobank sql` prints."""

import csv
import json

import pytest
from typer.testing import CliRunner

from biobank_assets.cli import app

ODD_TYPES = """
    SELECT sum(total) AS n, -1.5 AS n, [1, 2] AS list, INTERVAL 1 DAY AS wait, 'x'::BLOB AS bytes,
        'nan'::DOUBLE AS gap, NULL AS none, '=a'::ENUM('=a') AS "^a$"
    FROM toy.sums;
"""


@pytest.fixture
def printed(toy_project, build):
    def printed(query, format):
        result = CliRunner().invoke(app, ["sql", query, "-p", str(toy_project), "--format", format])
        assert result.exit_code == 0, result.exception
        return result.stdout

    build(toy_project)
    return printed


def test_every_type_prints_as_csv(printed):
    assert list(csv.reader(printed(ODD_TYPES, "csv").splitlines())) == [
        ["n", "n_1", "list", "wait", "bytes", "gap", "none", "^a$"],
        ["15", "-1.5", "[1, 2]", "1 day", "x", "nan", "", "'=a"],
    ]


def test_every_type_prints_as_json(printed):
    [row] = json.loads(printed(ODD_TYPES, "json"))
    assert list(row.values()) == [15, -1.5, [1, 2], "1 day", "x", None, None, "=a"]


@pytest.mark.parametrize("format", ["table", "csv", "json"])
@pytest.mark.parametrize("query", ["DESCRIBE toy.sums", "SUMMARIZE toy.sums", "FROM toy.sums"])
def test_statements_other_than_select_print_too(printed, query, format):
    assert "disease" in printed(query, format)
