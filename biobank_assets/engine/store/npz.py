"""Records on disk: one `.npz` file of arrays, with a JSON tree that points to them."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from biobank_assets.storable import Storable

if TYPE_CHECKING:
    from numpy.typing import NDArray

F = TypeVar("F", bound=Storable)
_ARRAY = "__array__"


def write_record(model: Storable, path: Path, *, compress: bool = False) -> None:
    import numpy as np

    tree, arrays = _flatten(model)
    with path.open("wb") as file:
        save = np.savez_compressed if compress else np.savez
        save(file, *arrays, tree=np.frombuffer(tree, np.uint8), allow_pickle=False)


def read_record(path: Path, kind: type[F]) -> F:
    return kind.model_validate(read_tree(path))


def read_tree(path: Path, *, with_arrays: bool = True) -> dict[str, Any]:
    import numpy as np

    with np.load(path, allow_pickle=False) as arrays:

        def restore(node: dict[str, Any]) -> Any:
            return arrays[f"arr_{node[_ARRAY]}"] if with_arrays and _ARRAY in node else node

        return json.loads(arrays["tree"].tobytes(), object_hook=restore)


def model_digest(model: Storable) -> str:
    """A checksum of the record's content."""
    tree, arrays = _flatten(model)
    digest = hashlib.sha256(tree)
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _flatten(model: Storable) -> tuple[bytes, list["NDArray[Any]"]]:
    import numpy as np

    arrays: list[NDArray[Any]] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"A stored model cannot hold a {type(value).__name__}.")
        arrays.append(value)
        return {_ARRAY: len(arrays) - 1}

    tree = json.dumps(model.model_dump(serialize_as_any=True), default=set_aside)
    return tree.encode(), arrays
