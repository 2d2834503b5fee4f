"""Ranks analytes for a small panel, by forward selection."""

import numpy as np

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.classify.samples import LabelledSamples

_COLLINEAR = 1e-6


def forward_selection(training: LabelledSamples, size: int) -> list[str]:
    """Each next analyte adds most to a least-squares fit of the class indicators.

    The covariates come first, so neither their proxies nor near copies of an analyte are chosen.
    """
    fitted, analytes = Preprocessor.fit(training.inputs), set(training.layout.analytes)
    matrix, sources = fitted.transform(training.inputs), np.array(fitted.sources)
    indicators = np.eye(len(training.layout.classes))[training.target]
    indicators /= np.sqrt(indicators.sum(axis=0))
    least = _COLLINEAR * len(matrix)

    def take(name: str) -> None:
        """Gram-Schmidt: every column loses what this input's columns explain."""
        for index in np.flatnonzero(sources == name):
            column = matrix[:, index].copy()
            if (square := column @ column) > least:
                matrix[:] -= np.outer(column, column @ matrix / square)

    for name in dict.fromkeys(name for name in fitted.sources if name not in analytes):
        take(name)
    chosen: list[str] = []
    is_open = np.array([name in analytes for name in fitted.sources], bool)
    while len(chosen) < size and is_open.any():
        squares = np.einsum("ij,ij->j", matrix, matrix)
        gains = ((indicators.T @ matrix) ** 2).sum(axis=0) / np.maximum(squares, least)
        chosen.append(fitted.sources[np.where(is_open, gains, -1).argmax()])
        is_open &= sources != chosen[-1]
        take(chosen[-1])
    return chosen
