"""The settings of corrected hazard ratios."""

from biobank_assets.settings.base import Names, Settings


class SubsampleSettings(Settings):
    """What is known of how the target's people were chosen for the assay."""

    weight: str | None = None
    """A column with the inverse of each measured person's chance of the assay, as in a case-cohort
    sample. Default: a survey's subsample weight, or else none."""
    selected_by: Names = ()
    """Columns on which that chance depends. The covariates, inputs, release and outcomes are
    tested without being named."""
