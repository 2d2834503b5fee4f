"""The search on everyone and on the complete cases, as tables. Labels come in only at the end."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from biobank_assets.cohort.population import is_earliest
from biobank_assets.stats.gate import OK, gate
from biobank_assets.stats.preprocess import is_gap
from biobank_assets.studies.profile import tables
from biobank_assets.studies.profile.clustering.checks import Candidate
from biobank_assets.studies.profile.clustering.search import MIN_PEOPLE, ClusterSearch
from biobank_assets.studies.profile.probes import MIN_CASES
from biobank_assets.studies.profile.profiler import Profiler
from biobank_assets.studies.profile.samples import ProfileSamples
from biobank_assets.tables import Table

Frames = dict[Table, pl.DataFrame]

_SAMPLE = ("sample_id", "person_id", "release")


@dataclass(frozen=True)
class Clustering:
    """All that clustering is given: the frames of `ProfileSamples`, less the labels."""

    profiler: Profiler
    rows: pl.DataFrame
    inputs: pl.DataFrame
    controls: pl.DataFrame
    seed: int

    def analyses(self) -> dict[str, tuple[int, ...]]:
        """The rows of each analysis: a sample a person. Two may be the same."""
        has_gap = np.any([is_gap(column) for column in self.inputs], axis=0)
        among = {tables.ALL: np.ones_like(has_gap), tables.COMPLETE_CASES: ~has_gap}
        return {
            name: tuple(is_earliest(self.rows, pl.Series(mask)).arg_true())
            for name, mask in among.items()
        }

    def run(self, chosen: tuple[int, ...]) -> Frames:
        """Tables of `tables.CLUSTERING`, with the study and the analysis left null."""
        if (status := gate({"people": len(chosen)}, MIN_PEOPLE)) != OK:
            return _frames({tables.CLUSTERINGS: [{"status": status, "n": len(chosen)}]})
        rows, inputs, controls = (f[chosen, :] for f in (self.rows, self.inputs, self.controls))
        is_training = (rows["split"] == tables.TRAINING).to_numpy()
        search = ClusterSearch.run(self.profiler, inputs, controls, is_training, self.seed)
        found = _frames(
            {
                tables.CLUSTERINGS: [{"n": len(chosen), **_verdict(search.leader)}],
                tables.CANDIDATES: [_figures(candidate) for candidate in search.candidates],
                tables.CONTROLS: [
                    _name(c) | a._asdict() for c in search.candidates for a in c.associations
                ],
            }
        )
        return found | (self._described(search, rows, inputs) if search.leader.has_passed else {})

    def _described(self, search: ClusterSearch, rows: pl.DataFrame, inputs: pl.DataFrame) -> Frames:
        leader, scaling = search.leader, self.profiler.scaling
        assert leader.refits
        values = scaling.standardised(inputs)
        found = search.clusters(values)
        jaccards = dict(zip(np.unique(leader.clusters), leader.refits.jaccards, strict=True))
        largest_first = sorted(jaccards, key=lambda cluster: -(found == cluster).sum())
        is_number = [feature.kind == "value" for feature in scaling.preprocessor.features]
        numbers, clusters, levels = np.zeros(len(found), np.int64), [], []
        for number, cluster in enumerate(largest_first, 1):
            is_member = found == cluster
            numbers[is_member] = number
            clusters.append({"cluster": number, "n": is_member.sum(), "jaccard": jaccards[cluster]})
            means = np.ma.masked_invalid(values[is_member]).mean(axis=0).tolist()
            sizes = np.where(is_number, np.isfinite(values), values > 0)[is_member].sum(axis=0)
            levels += [
                {"cluster": number, "input": name, "n": n, "mean_z": mean}
                for name, n, mean in zip(scaling.preprocessor.names, sizes, means, strict=True)
            ]
        members = rows.select(*_SAMPLE, cluster=numbers).filter(numbers > 0)
        return _frames({tables.CLUSTERS: clusters, tables.CLUSTER_INPUTS: levels}) | {
            tables.MEMBERS: members
        }


def describe_by_labels(members: pl.DataFrame, samples: ProfileSamples) -> pl.DataFrame:
    """The rows of `profile.cluster_labels`, from those of `profile.members`."""
    placed = members.join(samples.rows.with_row_index(), _SAMPLE).sort("analysis", "cluster")
    rows = []
    for (analysis, cluster), group in placed.group_by("analysis", "cluster", maintain_order=True):
        for label in samples.labels:
            known = label.gather(group["index"]).drop_nulls()
            cases = int(known.sum())
            is_shown = min(cases, len(known) - cases) >= MIN_CASES
            rows.append(
                {
                    "analysis": analysis,
                    "cluster": cluster,
                    "label": label.name,
                    # Unlike the gate's status, this one withholds the count.
                    "status": OK if is_shown else f"too few: a class has under {MIN_CASES}",
                    "is_unvalidated": label.name in samples.notes.unvalidated,
                    "n": len(known),
                    **({"cases": cases, "percent": 100 * cases / len(known)} if is_shown else {}),
                }
            )
    return tables.CLUSTER_LABELS.from_rows(rows)


def _frames(rows: dict[Table, list[dict[str, Any]]]) -> Frames:
    return {table: table.from_rows(own) for table, own in rows.items()}


def _name(candidate: Candidate) -> dict[str, Any]:
    method = candidate.method
    return {"method": method.name, "clusters": method.clusters or len(candidate.sizes)}


def _verdict(leader: Candidate) -> dict[str, Any]:
    if leader.has_passed:
        figures = {"clusters": len(leader.sizes), "silhouette": leader.silhouette}
        return {"status": OK, "method": leader.method.name, **figures}
    best = "The best candidate, {method} with {clusters} clusters,".format(**_name(leader))
    return {"status": tables.NO_STABLE_CLUSTERS, "reason": f"{best} {'; '.join(leader.faults)}."}


def _figures(candidate: Candidate) -> dict[str, Any]:
    refits = candidate.refits
    return {
        **_name(candidate),
        "status": "; ".join(candidate.faults) or (OK if refits else "not refitted"),
        "silhouette": candidate.silhouette,
        "smallest_share": candidate.sizes.min() / len(candidate.clusters),
        "valley": candidate.valley,
        **({**vars(refits), "jaccard": refits.jaccards.min()} if refits else {}),
    }
