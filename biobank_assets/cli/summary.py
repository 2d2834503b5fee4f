"""What `build` and `status` print once the work is planned or done."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from biobank_assets.cli.options import HERE
from biobank_assets.engine.store.pins import model_step
from biobank_assets.engine.task import State, Task
from biobank_assets.project.build import Build
from biobank_assets.project.promotion import why_stale
from biobank_assets.project.terminal import err, out, print_table
from biobank_assets.warehouse import Warehouse

_MOST_NAMED_PARTITIONS = 4


def grouped(tasks: Iterable[Task]) -> list[tuple[str, State, str]]:
    """One line for the partitions of an asset that share a state and a reason."""
    groups: dict[tuple[str, State, str], list[str]] = {}
    for task in tasks:
        why = task.reason
        if task.state is State.STALE and task.record and task.causes:
            why = "; ".join(task.causes)
        groups.setdefault((task.step.name, task.state, why), []).append(task.partition)
    return [(name + _bracket(parts), state, why) for (name, state, why), parts in groups.items()]


def print_failures(build: Build) -> None:
    for name, _, reason in grouped(build.failures):
        err.print(f"Failed: {name}: {reason}", style="red")


def print_plan(build: Build, selected: set[str]) -> None:
    tasks = [task for task in build.tasks if task.step.name in selected]
    verbs = {State.STALE: "would run", State.FAILED: "would be tried again"}
    lines = grouped(task for task in tasks if task.state in verbs)
    if not lines:
        is_published = build.publication.is_published()
        out.print(
            "Nothing would run." if is_published else "Only the warehouse would be published."
        )
        return
    for name, state, reason in lines:
        out.print(f"{name} {verbs[state]}: {reason}")
    if waiting := list(dict.fromkeys(t.step.name for t in tasks if t.state is State.WAITING)):
        out.print(f"\nThese would follow, if their inputs then differ: {', '.join(waiting)}")


def print_outcome(build: Build, folder: Path, was_published: bool) -> None:
    blocked = {task.step.name for task in build.tasks if task.state is State.BLOCKED}
    if blocked:
        err.print(f"{len(blocked)} assets depend on what failed, and keep their last good data.")
    if behind := build.behind:
        out.print(f"Still out of date: {', '.join(behind)}. `biobank run` updates them.")
    if not was_published:
        is_current = not (build.failures or behind)
        out.print("Everything is up to date." if is_current else "The warehouse is unchanged.")
        return
    warehouse = Warehouse(build.project.data)
    edition = warehouse.edition()
    assert edition is not None
    updated = {t.step.name for t in build.tasks if t.was_computed and t.state is State.CURRENT}
    where = folder / build.project.warehouse.relative_to(build.project.folder)
    out.print(
        f"\nUpdated {len(updated)} assets, and published {len(edition.tables)} tables in {where}."
    )
    out.print(f"The report is {where.with_name(build.project.report.name)}.")
    example = _print_tallies(build)
    option = "" if folder == HERE else f" -p {shlex.quote(str(folder))}"
    out.print("\nTry next:")
    commands = [
        (f'biobank sql{option} "FROM {example}"', "query the results"),
        (f"biobank ui{option}", "browse the lineage, and keep it current"),
    ]
    width = max(len(command) for command, _ in commands)
    for command, purpose in commands:
        out.print(f"  {command:<{width}}  # {purpose}")


def _print_tallies(build: Build) -> str:
    """Returns the table to look at first."""
    from biobank_assets.project.reporting import sections
    from biobank_assets.report.results import read_results

    parts = dict.fromkeys(sections(build.project).values())
    with read_results(build.project) as results:
        for line in filter(None, (part.tally(results) for part in parts)):
            out.print(line)
        shown = (table for part in parts for figure in part.figures for table in figure.tables)
        return next((t for t in shown if results.tables.get(t, {}).get("rows")), "meta.tables")


def print_status(build: Build) -> None:
    """The state of each cohort and study, then whatever is not current."""
    config = build.project.config
    order = [State.FAILED, State.BLOCKED, State.STALE, State.WAITING, State.CURRENT]
    rows = []
    for owner, names in (("cohort", config.cohorts), ("study", config.studies)):
        for name, settings in names.items():
            own = build.own_steps([name])
            states = {task.state for task in build.tasks if task.step.name in own}
            state = next((state for state in order if state in states), State.CURRENT)
            rows.append(
                (name, f"{settings.kind} {owner}", "stale" if state is State.WAITING else state)
            )
    print_table(("name", "kind", "state"), rows)
    news = grouped(t for t in build.tasks if t.state in (State.FAILED, State.STALE))
    out.print()
    for name, state, reason in news:
        out.print(f"{name} {'failed' if state is State.FAILED else 'is stale'}: {reason}")
    for study in build.pins.studies():
        why = why_stale(build.planner, build.pins, study)
        verdict = "stale" if model_step(study) in build.graph else "not served"
        out.print(f"The promoted model of {study} is {f'{verdict}: {why}' if why else 'current'}.")
    if any(state is State.STALE for _, state, _ in news) or not build.publication.is_published():
        out.print("The warehouse is behind. `biobank run` brings it up to date.")
    elif not news:
        out.print("The warehouse is current.")


def _bracket(partitions: list[str]) -> str:
    if len(partitions) > _MOST_NAMED_PARTITIONS:
        return f" [{partitions[0]} and {len(partitions) - 1} more]"
    return f" [{', '.join(partitions)}]" if any(partitions) else ""
