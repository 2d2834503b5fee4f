"""How a survey's weights relate to its columns and releases."""

from biobank_assets.fitted import Fitted


class Weight(Fitted):
    """A sampling weight: a column of the cohort's `design` modality."""

    within: str | None = None
    """The weight of the wider sample that this one's people were drawn from."""
    joint: str | None = None
    """The column to use instead for `joint_releases`, when all of them are analysed."""


class SurveyDesign(Fitted):
    """A stratified cluster design. The `design` modality holds `stratum`, `psu` and the weights."""

    weights: dict[str, Weight]
    default_weight: str
    """The weight of a column that `weight_of` does not list."""
    weight_of: dict[str, dict[str, str]] = {}
    """By release, the weight that each column calls for."""
    release_years: dict[str, float] = {}
    """The years that each release's weights represent."""
    joint_releases: tuple[str, ...] = ()
    never_pooled: tuple[tuple[str, str], ...] = ()
    """Pairs of releases that must not be analysed together."""
