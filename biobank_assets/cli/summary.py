"""What `run` and `status` print once the work is planned or done."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from biobank_assets.cli.options import HERE
from biobank_assets.cli.terminal import err, out, print_table
from biobank_assets.pipeline.promotion import why_stale
from biobank_assets.pipeline.run import Run
from biobank_assets.pipeline.task import State, Task
from biobank_assets.store.stored_models import model_step
from biobank_assets.store.warehouse import Warehouse

_MOST_NAMED_PARTITIONS = 4
_VERDICTS = "marts.verdicts"
_EXAMPLES = (_VERDICTS, "survival.comparisons", "survival.hazard_ratios", "meta.tables")


def grouped(tasks: Iterable[Task]) -> list[tuple[str, State, str]]:
    """One line for the partitions of an asset that share a state and a reason."""
    groups: dict[tuple[str, State, str], list[str]] = {}
    for task in tasks:
        why = task.reason
        if task.state is State.STALE and task.record and task.causes:
            why = "; ".join(task.causes)
        groups.setdefault((task.step.name, task.state, why), []).append(task.partition)
    return [(name + _bracket(parts), state, why) for (name, state, why), parts in groups.items()]


def print_failures(run: Run) -> None:
    for name, _, reason in grouped(run.failures):
        err.print(f"Failed: {name}: {reason}", style="red")


def print_plan(run: Run, selected: set[str]) -> None:
    tasks = [task for task in run.tasks if task.step.name in selected]
    verbs = {State.STALE: "would run", State.FAILED: "would be tried again"}
    lines = grouped(task for task in tasks if task.state in verbs)
    if not lines:
        is_published = run.publication.is_published()
        out.print(
            "Nothing would run." if is_published else "Only the warehouse would be published."
        )
        return
    for name, state, reason in lines:
        out.print(f"{name} {verbs[state]}: {reason}")
    if waiting := list(dict.fromkeys(t.step.name for t in tasks if t.state is State.WAITING)):
        out.print(f"\nThese would follow, if their inputs then differ: {', '.join(waiting)}")


def print_outcome(run: Run, folder: Path, was_published: bool) -> None:
    blocked = {task.step.name for task in run.tasks if task.state is State.BLOCKED}
    if blocked:
        err.print(f"{len(blocked)} assets depend on what failed, and keep their last good data.")
    if behind := run.behind:
        out.print(f"Still out of date: {', '.join(behind)}. `biobank run` updates them.")
    if not was_published:
        is_current = not (run.failures or behind)
        out.print("Everything is up to date." if is_current else "The warehouse is unchanged.")
        return
    warehouse = Warehouse(run.project.data)
    edition = warehouse.edition()
    assert edition is not None
    updated = {t.step.name for t in run.tasks if t.was_computed and t.state is State.CURRENT}
    where = folder / run.project.warehouse.relative_to(run.project.folder)
    out.print(
        f"\nUpdated {len(updated)} assets, and published {len(edition.tables)} tables in {where}."
    )
    out.print(f"The report is {where.with_name(run.project.report.name)}.")
    if (verdicts := warehouse.read(edition, _VERDICTS)) is not None and "verdict" in verdicts:
        counts = verdicts["verdict"].sort().value_counts(sort=True).rows()
        if listed := ", ".join(f"{count} {verdict}" for verdict, count in counts):
            out.print(f"Does the imputed panel help? By study, disease and method: {listed}.")
    option = "" if folder == HERE else f" -p {shlex.quote(str(folder))}"
    example = next(t for t in _EXAMPLES if t in edition.tables and edition.tables[t].rows)
    out.print("\nTry next:")
    commands = [
        (f'biobank sql{option} "FROM {example}"', "query the results"),
        (f"biobank ui{option}", "browse the lineage, and keep it current"),
    ]
    width = max(len(command) for command, _ in commands)
    for command, purpose in commands:
        out.print(f"  {command:<{width}}  # {purpose}")


def print_status(run: Run) -> None:
    """The state of each cohort and study, then whatever is not current."""
    config = run.project.config
    order = [State.FAILED, State.BLOCKED, State.STALE, State.WAITING, State.CURRENT]
    rows = []
    for owner, names in (("cohort", config.cohorts), ("study", config.studies)):
        for name, settings in names.items():
            own = run.own_steps([name])
            states = {task.state for task in run.tasks if task.step.name in own}
            state = next((state for state in order if state in states), State.CURRENT)
            rows.append(
                (name, f"{settings.kind} {owner}", "stale" if state is State.WAITING else state)
            )
    print_table(("name", "kind", "state"), rows)
    news = grouped(t for t in run.tasks if t.state in (State.FAILED, State.STALE))
    out.print()
    for name, state, reason in news:
        out.print(f"{name} {'failed' if state is State.FAILED else 'is stale'}: {reason}")
    for study in run.pins.studies():
        why = why_stale(run.planner, run.pins, study)
        verdict = "stale" if model_step(study) in run.graph else "not served"
        out.print(f"The promoted model of {study} is {f'{verdict}: {why}' if why else 'current'}.")
    if any(state is State.STALE for _, state, _ in news) or not run.publication.is_published():
        out.print("The warehouse is behind. `biobank run` brings it up to date.")
    elif not news:
        out.print("The warehouse is current.")


def _bracket(partitions: list[str]) -> str:
    if len(partitions) > _MOST_NAMED_PARTITIONS:
        return f" [{partitions[0]} and {len(partitions) - 1} more]"
    return f" [{', '.join(partitions)}]" if any(partitions) else ""
