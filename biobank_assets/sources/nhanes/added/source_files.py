"""The data files and codebooks that a source has for each release."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from biobank_assets.sources.nhanes.codebook import CODEBOOK, Entry, read_codebook
from biobank_assets.sources.nhanes.ingest.variable_list import is_second_examination
from biobank_assets.sources.nhanes.mapping import ID
from biobank_assets.sources.nhanes.releases import Release
from biobank_assets.sources.xpt import Labelled, read_labels


class SourceFiles:
    """The data files and codebooks of each release. Each is read once."""

    def __init__(self, paths: Mapping[Release, Mapping[str, Path]]) -> None:
        self.releases = sorted(paths, key=lambda release: release.name)
        self._paths = paths
        self._labels, self._codebook = cache(read_labels), cache(read_codebook)

    def path(self, release: Release, file: str | None) -> Path | None:
        return self._paths[release].get(file or "")

    def labels(self, release: Release, file: str | None) -> dict[str, Labelled]:
        path = self.path(release, file)
        return self._labels(path) if path else {}

    def codebook(self, release: Release, file: str) -> dict[str, Entry]:
        path = self.path(release, file + CODEBOOK)
        return self._codebook(path) if path else {}

    def files(self, release: Release) -> list[str]:
        """Those that have participants."""
        data = (file for file in self._paths[release] if not file.endswith(CODEBOOK))
        return [f for f in data if ID in self.labels(release, f) and not is_second_examination(f)]
