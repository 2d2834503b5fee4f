"""A step: one node of the graph, and one asset in Dagster."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from biobank_assets.engine.parts import Gathered
from biobank_assets.storable import Storable
from biobank_assets.tables import Table

Outputs = Mapping[Any, pl.DataFrame | Iterator[pl.DataFrame] | Gathered | Storable]
"""Keyed by a `Table`, for rows that are checked and published, or by a name, for the rest. A
table that is too large to hold may come as an iterator of its parts, and one that is a cheap query
of others as a `View`."""

Batch = Iterator[tuple[str, Outputs | Exception]]
"""Partitions as they finish, each with its outputs or with the error that stopped it alone."""


@dataclass(frozen=True)
class Need:
    """Stored outputs that a step reads. Their checksums go into its fingerprint.

    A partitioned step sees only its own partition, or its own slice, of the step that it is `over`
    and of others that are partitioned alike. Otherwise it sees every partition.
    """

    step: str
    outputs: tuple[str | Table, ...] | None = None
    """None means all, less those in `without`."""
    without: tuple[str, ...] = ()
    partitions: tuple[str, ...] | None = None
    """Only these, as far as they exist. On the step that this one is `over`, they are its own."""
    is_partial: bool = False
    """Go on without partitions whose update failed, unless none is left."""
    keeps_stale: bool = False
    """Go on whatever has failed, with the last good outputs. `StepContext.is_stale` tells which."""


@dataclass(frozen=True)
class Slices:
    """An output whose rows are fingerprinted apart, by the value of a text column."""

    output: str | Table
    column: str


@dataclass(frozen=True)
class Step:
    """A function from stored outputs to stored outputs, rerun when its fingerprint changes.

    The fingerprint covers what it `needs`, its `settings`, and the code and libraries that the
    module of `compute` imports. So `compute` must depend on nothing else, and be repeatable.
    """

    name: str
    """The asset key: `cohorts/NAME/...`, `studies/NAME/...`, `sources/...`, or `schema/table`."""
    description: str
    compute: Callable[..., Outputs | Batch]
    """A module-level function of a `StepContext`, or a `partial` of one. A generator gets all due
    partitions at once."""
    needs: tuple[Need, ...] = ()
    settings: Any = None
    """The configuration that `compute` uses: settings objects, JSON values, or tuples of them."""
    tables: tuple[Table, ...] = ()
    """The warehouse tables that it gives rows to. One that it leaves out gets no rows from it."""
    checks: tuple[str, ...] = ()
    """The names that it passes to `StepContext.check`."""
    over: str | None = None
    """A needed step. This one has a partition for each of its slices, or else its partitions."""
    slices: Slices | None = None
    is_watcher: bool = False
    """It looks at files or a service, so it runs every time. It must be quick when nothing is new,
    and must not download unless `context.may_fetch`."""
    asks_service: bool = False
    """For a watcher: it uses the network, so the daemon runs it only on a schedule."""
    service: str | None = None
    """For a watcher of a public service: its name under `sources`."""
    is_source: bool = False
    """It parses outside data. If it fails or shrinks sharply, its last good outputs stay in use."""
    redact: Callable[..., Mapping[str, pl.DataFrame]] | None = None
    """For a source: a function of a `StepContext` that gives the last good outputs which change
    when people withdraw. It runs first, whether or not the step can then be computed."""
    is_shared: bool = False
    """It belongs to no cohort or study, and is brought up to date by every run."""
    is_urgent: bool = False
    """Every run brings it up to date, whatever was asked for."""
    study: str | None = None
    """The study whose kind gave it. The project sets this."""
    is_optional: Callable[[str], bool] | None = None
    """For a source: the partitions that other steps go on without, if they never could be read."""


def output_name(output: str | Table) -> str:
    """The name that an output is stored under."""
    return output.name if isinstance(output, Table) else output


def table_step(table: Table | str) -> str:
    """The step that holds the whole of a warehouse table."""
    return output_name(table).replace(".", "/", 1)


WITHDRAWN = "withdrawn"
"""An output of a cohort step: a column `sha256`, for the ids of those who withdrew consent."""


def id_checksum(person_id: str) -> str:
    """What is stored in place of such an id, so that no table lists it."""
    return hashlib.sha256(person_id.encode()).hexdigest()
