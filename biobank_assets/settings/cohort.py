"""What the rest of the product may ask of any cohort's settings."""

from typing import TYPE_CHECKING, ClassVar

from biobank_assets.settings.base import Settings


class CohortSettings(Settings):
    """A subclass has the field `kind`, a `Literal` of its name."""

    is_public: ClassVar[bool] = False
    """Anyone may see its participants' rows."""
    has_cycles: ClassVar[bool] = False
    """As in `CohortInfo`."""

    has_assay_scales: ClassVar[bool] = False
    """Some of its assays have changed between releases, and are bridged."""

    if TYPE_CHECKING:
        kind: str

    @property
    def is_simulated(self) -> bool:
        return False

    @property
    def has_outcomes(self) -> bool:
        return True

    def releases_in(self, name: str) -> tuple[str, ...]:
        """The releases that a name in a study's `releases` stands for, as a span of years does."""
        return (name,)

    def for_reading_people(self) -> str:
        """The settings that a stored model reads new people with, as JSON."""
        # These two may hold infinite limits, which JSON cannot.
        return self.model_dump_json(exclude={"plausible", "estimates"}, exclude_unset=True)
