"""Many LightGBM models on the same features, stored as arrays and scored together.

Rows are binned once against the thresholds of all the models. Each tree is then evaluated for a
block of rows at a time, without a branch, which the compiler turns into vector instructions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from biobank_assets.compiling import compiled
from biobank_assets.storable import Storable

_BLOCK = 512
_GAP = 255  # the bin of NaN, which wraps around to 0 when 1 is added
_DEFAULT_LEFT, _SAW_GAPS = 2, 8  # bits of LightGBM's `decision_type`


class Forest(Storable):
    """Regression trees with numeric splits, whose predictions equal LightGBM's bit for bit."""

    outputs: int
    cuts: np.ndarray
    """For each feature, its thresholds in order, padded with infinity."""
    trees: np.ndarray
    """For each tree: its output, its first node, its count of nodes, and its first leaf."""
    nodes: np.ndarray
    """For each split: feature, bin, whether gaps go left, and its two children. A child is a leaf
    if it is at most the tree's count of nodes; the tree's own nodes are numbered on from there."""
    leaves: np.ndarray

    @model_validator(mode="after")
    def _stays_in_bounds(self) -> Self:
        """The compiled code checks no index, and a model may come from someone else's file."""
        output, first, size, first_leaf = self.trees.reshape(-1, 4).T
        feature, _, _, *children = self.nodes.reshape(-1, 5).T
        if not (
            min(self.trees.min(initial=0), self.nodes.min(initial=0)) >= 0
            and np.array_equal(first, np.cumsum(size) - size)
            and size.sum() == len(feature)
            and (output < self.outputs).all()
            and (first_leaf + size < len(self.leaves)).all()
            and (feature < len(self.cuts)).all()
            and (np.array(children) <= 2 * np.repeat(size, size)).all()
        ):
            raise ValueError("a tree points outside the forest")
        return self

    @classmethod
    def parse(cls, models: Sequence[str], features: int) -> Self:
        """From `Booster.model_to_string` for each output. The models must share their bins."""
        trees = [_Tree.parse(text, o) for o, model in enumerate(models) for text in _trees(model)]
        feature = np.array([f for tree in trees for f in tree.feature], np.int32)
        threshold = np.array([t for tree in trees for t in tree.threshold], np.float64)
        cuts, bins = np.full((features, _GAP), np.inf), np.zeros_like(feature)
        for index in np.unique(feature):
            used, bins[feature == index] = np.unique(
                threshold[feature == index], return_inverse=True
            )
            cuts[index, : len(used)] = used
        routes = np.array([r for tree in trees for r in tree.routes], np.int32).reshape(-1, 3)
        sizes = np.array([len(tree.feature) for tree in trees], np.int32)
        first = np.cumsum(sizes) - sizes
        outputs = [tree.output for tree in trees]
        return cls(
            outputs=len(models),
            cuts=cuts[:, : bins.max(initial=0) + 1].copy(),
            trees=np.column_stack([outputs, first, sizes, first + np.arange(len(trees))]).astype(
                int
            ),
            nodes=np.column_stack([feature, bins, routes]),
            leaves=np.array([value for tree in trees for value in tree.leaves], np.float64),
        )

    def predict(self, features: np.ndarray) -> np.ndarray:
        """A column for each output."""
        scores = np.zeros((self.outputs, len(features)))
        if features.shape[1] != len(self.cuts):
            raise ValueError(f"The trees take {len(self.cuts)} features.")
        if len(self.trees):
            columns = np.ascontiguousarray(features.T, np.float64)
            bins = np.zeros((len(columns), _BLOCK), np.uint8)
            # For each leaf and node of a tree, the leaf that each row would reach from there.
            reached = np.zeros((2 * self.trees[:, 2].max() + 2, _BLOCK), np.uint8)
            _score(columns, self.cuts, self.trees, self.nodes, self.leaves, bins, reached, scores)
        return scores.T


@dataclass(frozen=True)
class _Tree:
    output: int
    feature: list[int]
    threshold: list[float]
    routes: list[tuple[int, int, int]]
    leaves: list[float]

    @classmethod
    def parse(cls, text: str, output: int) -> Self:
        lines = dict(line.split("=") for line in text.splitlines() if "=" in line)
        threshold = [float(value) for value in lines["threshold"].split()]
        feature, decision, *children = (
            [int(value) for value in lines[name].split()]
            for name in ("split_feature", "decision_type", "left_child", "right_child")
        )
        # Where training saw no gaps, LightGBM reads one as zero.
        gaps_go_left = [
            bool(kind & _DEFAULT_LEFT) if kind & _SAW_GAPS else cut >= 0
            for kind, cut in zip(decision, threshold, strict=True)
        ]
        left, right = ([~c if c < 0 else len(feature) + 1 + c for c in side] for side in children)
        routes = list(zip(map(int, gaps_go_left), left, right, strict=True))
        return cls(output, feature, threshold, routes, [*map(float, lines["leaf_value"].split())])


def _trees(model: str) -> list[str]:
    return model.partition("end of trees")[0].split("\nTree=")[1:]


@compiled(nogil=True)
def _score(
    columns: np.ndarray,
    cuts: np.ndarray,
    trees: NDArray[np.int64],
    nodes: NDArray[np.int32],
    leaves: np.ndarray,
    bins: NDArray[np.uint8],
    reached: NDArray[np.uint8],
    scores: np.ndarray,
) -> None:
    for start in range(0, columns.shape[1], _BLOCK):
        rows = min(_BLOCK, columns.shape[1] - start)
        for feature in range(len(columns)):
            _bin(columns[feature, start : start + rows], cuts[feature], bins[feature])
        for output, first_node, size, first_leaf in trees:
            for leaf in range(size + 1):
                reached[leaf] = leaf
            for node in range(size - 1, -1, -1):
                feature, cut, gaps_go_left, left, right = nodes[first_node + node]
                shift, limit = np.uint8(gaps_go_left), np.uint8(cut + gaps_go_left)
                own = size + 1 + node
                for row in range(_BLOCK):
                    if_left, if_right = (
                        reached[np.uint32(left), row],
                        reached[np.uint32(right), row],
                    )
                    goes_left = np.uint8(bins[np.uint32(feature), row] + shift) <= limit
                    reached[np.uint32(own), row] = if_left if goes_left else if_right
            root, values = reached[size + 1 if size else 0], leaves[first_leaf:]
            total = scores[output, start : start + rows]
            for row in range(rows):
                total[row] += values[root[row]]


@compiled(nogil=True)
def _bin(values: np.ndarray, cuts: np.ndarray, bins: NDArray[np.uint8]) -> None:
    """Counts the cuts below each value: for so few cuts, faster than a binary search."""
    for row in range(len(values)):
        bins[row] = _GAP if np.isnan(values[row]) else 0
    for cut in cuts:
        if cut == np.inf:
            break
        for row in range(len(values)):
            bins[row] += values[row] > cut
