"""Installs the product into an empty environment, and runs the demo and the UI from it.

Usage: check_install.py UV REQUIREMENT, where the requirement is a wheel or a git+file:// URL.
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

PATIENCE_SECONDS = 300


def assets_in_ui(biobank: Path, folder: str) -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/graphql",
        json.dumps({"query": "{ assetNodes { id } }"}).encode(),
        {"Content-Type": "application/json"},
    )
    with subprocess.Popen([biobank, "ui", "-p", "demo", "--port", str(port)], cwd=folder) as server:
        try:
            for _ in range(PATIENCE_SECONDS):
                time.sleep(1)
                with suppress(OSError), urllib.request.urlopen(request, timeout=60) as reply:
                    return len(json.load(reply)["data"]["assetNodes"])
            return 0
        finally:
            server.terminate()


def main(uv: str, requirement: str) -> None:
    with TemporaryDirectory() as folder:
        environment = Path(folder, "environment")
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, environment], check=True)
        subprocess.run(
            [uv, "pip", "install", "--quiet", "--python", environment, requirement], check=True
        )
        biobank = environment / "bin/biobank"
        subprocess.run([biobank, "demo", "-p", "demo"], cwd=folder, check=True)
        query = "SELECT verdict, count(*) FROM marts.verdicts GROUP BY ALL ORDER BY ALL"
        subprocess.run([biobank, "sql", "-p", "demo", query], cwd=folder, check=True)
        if not (assets := assets_in_ui(biobank, folder)):
            sys.exit("The UI showed no assets.")
        print(f"{requirement} runs the demo, and its UI shows {assets} assets.")


if __name__ == "__main__":
    main(*sys.argv[1:])
