"""How a run tells its caller what is happening."""

from biobank_assets.engine.step import Step


class Observer:
    """Ignores everything. The command line and Dagster override what they show."""

    def started(self, step: Step) -> None: ...

    def progress(self, step: Step, done: int, total: int, unit: str) -> None: ...

    def finished(self, step: Step) -> None: ...

    def notice(self, text: str) -> None: ...
