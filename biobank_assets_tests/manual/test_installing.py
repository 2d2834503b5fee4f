"""What the README says that a fresh machine needs, against the wheels in the lock file."""

import tomllib
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

LOCK = tomllib.loads((Path(__file__).parents[2] / "uv.lock").read_text())
MACHINES = {
    ("linux", "x86_64"): [f"manylinux_2_{n}_x86_64" for n in range(35)] + ["manylinux2014_x86_64"],
    ("darwin", "arm64"): list(tags.mac_platforms((14, 0), "arm64")),
}


def installed(environment):
    """The product's dependencies, direct or not."""
    found, pending = {}, [{"name": "biobank-assets"}]
    while pending:
        need = pending.pop()
        if "marker" in need and not Marker(need["marker"]).evaluate(environment):
            continue
        [package] = (
            p
            for p in LOCK["package"]
            if p["name"] == need["name"] and need.get("version") in (None, p["version"])
        )
        pending += [] if need["name"] in found else package.get("dependencies", [])
        pending += [n for e in need.get("extra", ()) for n in package["optional-dependencies"][e]]
        found[need["name"]] = package
    return [package for package in found.values() if "registry" in package["source"]]


@pytest.mark.parametrize("minor", [11, 12, 13, 14])
@pytest.mark.parametrize(("system", "machine"), MACHINES)
def test_only_a_mac_with_the_newest_python_needs_a_compiler(system, machine, minor):
    platforms, python = MACHINES[system, machine], (3, minor)
    fitting = {
        *tags.cpython_tags(python, [f"cp3{minor}"], platforms),
        *tags.compatible_tags(python, platforms=platforms),
    }
    environment = {"sys_platform": system, "platform_machine": machine}
    packages = installed(environment | {"python_full_version": f"3.{minor}.0"})

    def has_wheel(package):
        names = (wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", ()))
        return any(parse_wheel_filename(name)[3] & fitting for name in names)

    built = [package["name"] for package in packages if not has_wheel(package)]
    assert len(packages) > 50
    assert bool(built) == ((system, minor) == ("darwin", 14)), built
