"""Progress and notices for a caller in Python: one line that updates itself in a notebook."""

import sys
from typing import Any

from biobank_assets.engine import Step
from biobank_assets.project.terminal import TerminalObserver


class Progress(TerminalObserver):
    """Outside a notebook it is the command's own display."""

    def __init__(self) -> None:
        super().__init__()
        self._line: Any = None
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if hasattr(shell, "kernel"):
            from IPython.display import display

            self._line = display({"text/plain": "Starting"}, raw=True, display_id=True)

    def __exit__(self, *error: object) -> None:
        super().__exit__(*error)
        self._show("")

    def started(self, step: Step) -> None:
        super().started(step)
        self._show(step.name)

    def counted(self, step: Step, count: str) -> None:
        if not self._show(f"{step.name}: {count}"):
            super().counted(step, count)

    def _show(self, text: str) -> bool:
        if self._line is not None:
            self._line.update({"text/plain": text}, raw=True)
        return self._line is not None
