"""Installs the product into empty environments, and runs the demo from each, outside the checkout.

Usage: check_install.py UV REQUIREMENT..., where a requirement is a wheel or a git+file:// URL.

The first computes the whole demo, and opens the UI. The others take over its project, in which they
compute one new study, and whatever else their code would compute differently.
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
NEW_STUDY = "{kind: regression, cohort: wide, responses: null_2, exposures: systolic_bp}"
QUERY = "SELECT verdict, count(*) FROM marts.verdicts GROUP BY ALL ORDER BY ALL"


def assets_in_ui(biobank: Path, folder: str) -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/graphql",
        json.dumps({"query": "{ assetNodes { id } }"}).encode(),
        {"Content-Type": "application/json"},
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen([biobank, "ui", "-p", "demo", "--port", str(port)], cwd=folder) as server:
        try:
            for _ in range(PATIENCE_SECONDS):
                time.sleep(1)
                if server.poll() is not None:
                    break
                with suppress(OSError), direct.open(request, timeout=60) as reply:
                    if assets := json.load(reply)["data"]["assetNodes"]:
                        return len(assets)
            return 0
        finally:
            server.terminate()


def install(uv: str, requirement: str, environment: Path) -> Path:
    """Returns the command. In the checkout, uv would apply overrides that users do not get."""
    source = requirement if "://" in requirement else Path(requirement).resolve()
    for command in (
        ["venv", "--python", sys.executable, environment],
        ["pip", "install", "--python", environment, source],
    ):
        subprocess.run(
            [Path(uv).resolve(), "--quiet", *command], cwd=environment.parent, check=True
        )
    return environment / "bin/biobank"


def main(uv: str, *requirements: str) -> None:
    with TemporaryDirectory() as folder:
        for number, requirement in enumerate(requirements):
            biobank = install(uv, requirement, Path(folder, f"environment_{number}"))
            if number:
                with Path(folder, "demo/biobank.yaml").open("a") as settings:
                    settings.write(f"  pressure_{number}: {NEW_STUDY}\n")
            for command in (["demo"], ["sql", QUERY], ["report"]):
                subprocess.run([biobank, *command, "-p", "demo"], cwd=folder, check=True)
            if not number and not assets_in_ui(biobank, folder):
                sys.exit("The UI showed no assets.")
            print(f"{requirement} runs the demo.")


if __name__ == "__main__":
    main(*sys.argv[1:])
