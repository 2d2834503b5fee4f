"""How wide a scan's blocks may be, and how much memory they take."""

from collections.abc import Mapping

import psutil

from biobank_assets.errors import BiobankError
from biobank_assets.survival.factored import Factored, Features
from biobank_assets.survival.plan import ScanPlan

WIDEST_NARROW = 500
"""A block with more features is fitted along its principal axes: see `wide`."""

WIDEST_GRAM = 16_000
"""Finding the axes takes the cube of the people or of the columns, whichever are fewer."""

WIDEST = 60_000

_SHARE_OF_MEMORY = 0.3
_LARGE_SPLIT_BYTES = 1_500_000_000


def refuse_too_wide(name: str, people: int, columns: int) -> None:
    if columns > WIDEST or min(people, columns) > WIDEST_GRAM:
        raise BiobankError(
            f"{name!r} has {columns:,} columns for {people:,} people. A survival model takes up to "
            f"{WIDEST:,} from one modality, or {WIDEST_GRAM:,} if there are more people than that. "
            "Choose fewer with the modality's `columns`."
        )


def most_at_once(plan: ScanPlan, blocks: Mapping[str, Features]) -> tuple[int, int]:
    """How many folds' matrices may be held side by side, and how many batches of diseases.

    Beside large matrices there is room for only one batch, which the threads then share.
    """
    size = _split_bytes(plan, blocks)
    splits = max(int(_SHARE_OF_MEMORY * psutil.virtual_memory().total) // max(size, 1), 1)
    return splits, splits if size < _LARGE_SPLIT_BYTES else 1


def fits_at_once(size: int) -> int:
    """How many fits of so many bytes each may run side by side, beside a fold's matrices."""
    return max(int(_SHARE_OF_MEMORY / 2 * psutil.virtual_memory().total) // max(size, 1), 1)


def _split_bytes(plan: ScanPlan, blocks: Mapping[str, Features]) -> int:
    """About how much the matrices of one fold take, while a batch of diseases is fitted on them."""
    arms = [arm for arm in plan.arms if not arm.is_derived]
    cells = {
        name: block.height * (block.rank if isinstance(block, Factored) else block.width)
        for name, block in blocks.items()
    }
    shared = {name for name in blocks if sum(name in arm.blocks for arm in arms) > 1}

    def of_arm(names: tuple[str, ...]) -> int:
        is_wide = any(blocks[name].width > WIDEST_NARROW for name in names)
        return sum(cells[name] * ((name not in shared) + 2 * (not is_wide)) for name in names)

    return 4 * (sum(cells[name] for name in shared) + max(of_arm(arm.blocks) for arm in arms))
