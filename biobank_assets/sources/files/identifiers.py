"""Finds the columns that identify people, which no model may learn or list."""

from collections.abc import Mapping

import polars as pl

from biobank_assets.cohort.cohort import ROW
from biobank_assets.sources.files.formats.layout import letters

_NAMES = {
    *("name", "firstname", "forename", "givenname", "lastname", "surname", "familyname"),
    *("fullname", "patientname", "participantname", "initials", "address", "postcode", "zipcode"),
    *("email", "phone", "phonenumber", "telephone", "nhsnumber", "mrn", "ssn"),
}
_FEWEST_VALUES = 10
"""A text column with no more values than this is a category, however few people there are."""


def identifiers(modalities: Mapping[str, pl.DataFrame], people: pl.Series) -> dict[str, str]:
    """The identifying columns, each with the reason. `people` has the person of each `ROW`."""
    found = {}
    for frame in modalities.values():
        for column in frame:
            if letters(column.name) in _NAMES:
                found[column.name] = "its name says that it identifies people"
            elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
                holders = people[frame[ROW].filter(column.is_not_null())].n_unique()
                if column.drop_nulls().n_unique() > max(_FEWEST_VALUES, holders / 2):
                    found[column.name] = "few people share any of its values, so it identifies them"
    return found
