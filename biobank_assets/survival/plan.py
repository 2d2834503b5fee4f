"""What a scan fits and compares."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from biobank_assets.storable import Storable

if TYPE_CHECKING:
    from biobank_assets.survival.factored import Features

EVERYONE = "all"


class Arm(Storable):
    """A Cox model of each disease on some blocks of features, each with its own penalty."""

    arm: str
    blocks: tuple[str, ...]
    method: str | None = None
    population: str = EVERYONE
    training_share: float = 1.0
    """Below 1, the arm is a point on a learning curve."""
    interacting: int = 0
    """The columns of this many of the first blocks may interact. That takes a fit of its own for
    each disease, after that of an arm of the same blocks without them. No model is stored."""
    size: int = 0
    """A signature: it keeps this many analytes of the blocks in `panel`, which are chosen by the
    fit of an arm of the same blocks."""
    panel: tuple[str, ...] = ()

    @property
    def is_derived(self) -> bool:
        return bool(self.interacting or self.size)

    def underlies(self, other: "Arm") -> bool:
        """Whether the other can be derived from this arm's fit."""
        same = ("blocks", "population", "training_share")
        return not self.is_derived and all(getattr(self, f) == getattr(other, f) for f in same)


class Comparison(Storable):
    """An arm against a baseline with the same population and training share."""

    arm: Arm
    baseline: Arm
    family: str | None = None
    """The false discovery rate is controlled within a family and metric, across diseases."""
    if_it_beats: Arm | None = None
    """If given, it is made only for diseases where the arm has a higher C than this, at p < 0.05.
    An interacting baseline is not fitted for the others."""

    @property
    def family_name(self) -> str:
        return self.family or f"{self.arm.arm} vs {self.baseline.arm}, {self.arm.population}"


class ScanPlan(Storable):
    """The arms of a scan, and the rules by which they are judged."""

    arms: tuple[Arm, ...]
    comparisons: tuple[Comparison, ...]
    evaluation: Literal["auto", "cross_fit", "holdout"] = "auto"
    min_events: int = 20
    replicates: int = 1000
    seed: int = 0
    splines: dict[str, tuple[str, ...]] = {}
    """Blocks that are not stored: each holds the curved terms of some others."""

    @property
    def blocks(self) -> list[str]:
        return list(dict.fromkeys(block for arm in self.arms for block in arm.blocks))


@dataclass(frozen=True)
class Analytes:
    """Columns that each get an adjusted hazard ratio for every disease."""

    origin: Literal["measured", "imputed", "shuffled"]
    values: "Features"
    """If it is one of the scan's blocks, it is stored once."""
    method: str | None = None
    weight_columns: tuple[str, ...] | None = None
    """The cohort's columns that decide the survey weight. Default: the analyte's own."""
    logged: tuple[str, ...] = ()
    """The columns that are logarithms already."""
