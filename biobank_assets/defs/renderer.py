"""Draws Vega-Lite in a second process, since vl-convert holds the interpreter's lock as it works.

That process runs this file. It answers each line of JSON with another, and ends with its input.
"""

import json
import subprocess
import sys
from base64 import b64encode
from threading import Lock
from typing import Any


class Renderer:
    def __init__(self) -> None:
        self._lock = Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def png(self, spec: dict[str, Any]) -> str:
        """The image in base 64, or a ValueError that says why there is none."""
        with self._lock:
            try:
                answer = self._ask(json.dumps(spec).encode() + b"\n")
            except (OSError, ValueError) as error:
                self.close()
                raise ValueError("the renderer did not answer.") from error
            except BaseException:  # its answer would be taken for the next plot's
                self.close()
                raise
        if "error" in answer:
            raise ValueError(answer["error"])
        return str(answer["png"])

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            process.communicate()

    def _ask(self, line: bytes) -> Any:
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(line)
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())


def _serve() -> None:
    from vl_convert import vegalite_to_png

    for line in sys.stdin:
        try:
            answer = {"png": b64encode(vegalite_to_png(json.loads(line))).decode()}
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
