"""The files to fetch for the user's variables."""

from collections.abc import Mapping

from biobank_assets.sources.nhanes.added.prescriptions import DRUGS, is_prescriptions
from biobank_assets.sources.nhanes.ingest.variable_list import VariableList
from biobank_assets.sources.nhanes.releases import Release
from biobank_assets.sources.nhanes.settings import NhanesVariable

_ENOUGH_TO_BE_AMBIGUOUS = 3


def further_files(
    variables: Mapping[str, NhanesVariable], listed: VariableList, release: Release
) -> list[str]:
    """The files that the settings name and, unless those have it, the ones that list a variable."""
    files = []
    for settings in variables.values():
        named, variable = settings.named_file(release), release.pick(settings.variable)
        if named and (variable or settings.summary):
            files += [named, *[DRUGS] * (is_prescriptions(named) and bool(settings.summary))]
        if variable and settings.may_be_elsewhere(release):
            holders = listed.files_with(variable, release)
            files += [] if named in holders else holders[:_ENOUGH_TO_BE_AMBIGUOUS]
    return list(dict.fromkeys(files))
