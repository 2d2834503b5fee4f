"""How a study's Cox models are set up, as each of their results records it."""

from biobank_assets.storable import Storable
from biobank_assets.tables import flag, text
from biobank_assets.tables.common import WEIGHT

TIME_SCALES = ("follow_up", "age")

ACCOUNT_COLUMNS = (
    text(
        "time_scale",
        "`follow_up`, or `age`, with delayed entry at the age of the sample.",
        nullable=True,
        allowed=TIME_SCALES,
    ),
    text("stratified_by", "The columns whose strata have a baseline hazard each.", nullable=True),
    WEIGHT,
    flag("has_clusters", "Whether the interval allows for clusters of people.", nullable=True),
)


class Account(Storable):
    """The values of `ACCOUNT_COLUMNS`."""

    time_scale: str = "follow_up"
    stratified_by: str | None = None
    weight: str | None = None
    has_clusters: bool = False
