"""A YAML file, read so that text stays text and every value keeps its line."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from biobank_assets.errors import BiobankError

Place = Sequence[str | int]
"""The keys and indices that lead to a value."""


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves `no`, `007`, `1.10` and `2024-01-31` as typed. The settings know what each is."""

    def construct_number(self, node: yaml.ScalarNode) -> Any:
        kind = int if node.tag.endswith("int") else float
        try:
            return number if str(number := kind(node.value)) == node.value else node.value
        except ValueError:
            return node.value

    def construct_truth(self, node: yaml.ScalarNode) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)


for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:bool", _Loader.construct_truth)
for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_yaml_str)


@dataclass(frozen=True)
class Document:
    name: str
    content: Any
    root: yaml.Node | None = None

    def error(self, place: Place, problem: str) -> BiobankError:
        """A mistake, at the line of as much of its place as the file has."""
        if self.root is None and self.content is not None:
            # Given in Python: the caller wrote neither the section nor the entry's name.
            own = place[2:] if tuple(place[:1]) in (("cohorts",), ("studies",)) else place
            where = ".".join(part for part in own if isinstance(part, str) and part != "[key]")
            return BiobankError(f"{self.name}{f', at {where}' * bool(where)}: {problem}")
        node, line, found = self.root, 1, []
        for part in place:
            if isinstance(node, yaml.MappingNode):
                children = {key.value: (key, value) for key, value in node.value}
            else:
                items = node.value if isinstance(node, yaml.SequenceNode) else []
                children = {at: (item, item) for at, item in enumerate(items)}
            if part in children:
                start, node = children[part]
                line = start.start_mark.line + 1
                found += [part] if isinstance(part, str) else []
        where = f", at {'.'.join(found)}" if found else ""
        return BiobankError(f"{self.name}, line {line}{where}: {problem}")


def read_document(name: str, data: bytes) -> Document:
    loader = _Loader(data)
    try:
        root = loader.get_single_node()
        _settle_keys(root, set())
        return Document(name, loader.construct_document(root) if root else None, root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        raise BiobankError(
            f"{name}, line {line + 1}: {error.problem}.{_hint(error, data, line)}"
        ) from None
    except yaml.YAMLError:
        raise BiobankError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    finally:
        loader.dispose()


def _settle_keys(node: yaml.Node | None, seen: set[int]) -> None:
    """Makes every key text, and refuses one that is given twice, as YAML would keep the last."""
    if id(node) in seen:
        return
    seen.add(id(node))
    lines: dict[str, int] = {}
    for item in node.value if isinstance(node, yaml.CollectionNode) else ():
        key, value = item if isinstance(node, yaml.MappingNode) else (None, item)
        if isinstance(key, yaml.ScalarNode) and key.value != "<<":
            key.tag = "tag:yaml.org,2002:str"
            if key.value in lines:
                problem = f"{key.value!r} is given twice, first on line {lines[key.value]}"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            lines[key.value] = key.start_mark.line + 1
        _settle_keys(value, seen)


def _hint(error: yaml.MarkedYAMLError, data: bytes, line: int) -> str:
    text = b"".join(data.splitlines()[line : line + 1])
    if b"\t" in text:
        return " Indent with spaces, not tabs."
    if b"{release}" in text:
        return " Put a path with {release} in quotes."
    if "escape" in (error.problem or "") or "hexdecimal" in (error.problem or ""):
        return " Put text with a backslash in single quotes."
    if error.context_mark and error.context_mark.line != line:
        start = error.context_mark.line + 1
        return f" Check the indentation, brackets and quotes from line {start} on."
    return ""
