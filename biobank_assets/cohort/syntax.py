"""A user's SQL expression, as DuckDB parses it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from biobank_assets.errors import BiobankError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_Node = dict[str, Any]
_EQUALITIES = {
    f"COMPARE_{name}"
    for name in ("EQUAL", "NOTEQUAL", "IN", "NOT_IN", "DISTINCT_FROM", "NOT_DISTINCT_FROM")
}
_BARE_SELECT = {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}


@dataclass(frozen=True)
class Syntax:
    columns: tuple[tuple[str, ...], ...]
    """Each as its parts: a name, or a modality and a name."""
    levels: tuple[tuple[str, str], ...]
    """Each column that is tested for equality with a text, and that text."""
    has_window: bool

    @property
    def names(self) -> list[str]:
        return [".".join(parts) for parts in self.columns]


@cache
def parse(sql: str) -> Syntax:
    serialise = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)"
    with sandbox() as connection:
        tree = json.loads(connection.execute(serialise, [f"SELECT {sql}"]).fetchall()[0][0])
    if tree["error"]:
        raise unreadable(sql, tree["error_message"])
    select, *others = (statement["node"] for statement in tree["statements"])
    nodes = list(_nodes(select))
    if (
        others
        or select.keys() - _BARE_SELECT
        or len(select["select_list"]) > 1
        or select["from_table"]["type"] != "EMPTY"
        or any(node["class"] in ("SUBQUERY", "STAR") for node in nodes)
    ):
        raise unreadable(sql, "it must be one expression of a person's own columns")
    columns = (tuple(node["column_names"]) for node in nodes if node["class"] == "COLUMN_REF")
    return Syntax(
        columns=tuple(dict.fromkeys(columns)),
        levels=tuple(pair for node in nodes for pair in _levels(node)),
        has_window=any(node["class"] == "WINDOW" for node in nodes),
    )


def conditions_of(sql: str) -> list[str]:
    """The conditions that `AND` joins into this one, each as it was written."""
    import duckdb

    text, depth, is_between, cuts = sql.encode(), 0, False, [-3]
    for start, kind in duckdb.tokenize(sql):
        word = re.match(rb"\w+|.", text[start:].upper(), re.DOTALL)
        token = word[0] if word and kind.name in ("keyword", "operator") else b""
        depth += (token in (b"(", b"[", b"CASE")) - (token in (b")", b"]", b"END"))
        if depth == 0 and token == b"OR":
            return [sql]
        if depth == 0 and token in (b"AND", b"BETWEEN"):
            cuts += [start] if token == b"AND" and not is_between else []
            is_between = token == b"BETWEEN"
    return [text[cut + 3 : end].decode().strip() for cut, end in pairwise([*cuts, len(text)])]


def sandbox() -> "DuckDBPyConnection":
    """A connection that reaches no file, network or extension."""
    return _database().cursor()


def unreadable(sql: str, cause: str) -> BiobankError:
    return BiobankError(f"The expression {sql!r} cannot be evaluated: {cause.rstrip('.')}.")


@cache
def _database() -> "DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"enable_external_access": False, "threads": 1})


def _nodes(tree: Any) -> Iterator[_Node]:
    if isinstance(tree, dict):
        if "class" in tree:
            yield tree
        tree = list(tree.values())
    for branch in tree if isinstance(tree, list) else ():
        yield from _nodes(branch)


def _levels(node: _Node) -> Iterator[tuple[str, str]]:
    if node["type"] in _EQUALITIES:
        sides = node.get("children") or [node["left"], node["right"]]
        literals = [side["literal"] for side in sides if side["class"] == "CONSTANT"]
        for column in (side for side in sides if side["class"] == "COLUMN_REF"):
            for literal in literals:
                if literal["kind"] == "STRING" and literal.get("text"):
                    yield ".".join(column["column_names"]), literal["text"]
