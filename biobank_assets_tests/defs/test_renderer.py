from base64 import b64decode
from contextlib import closing

import pytest
import vl_convert

from biobank_assets.defs.renderer import Renderer

SPEC = {"title": "Größe\n≥ 5 µg", "data": {"values": [{"x": 1}]}, "mark": "point"}


@pytest.fixture
def renderer():
    with closing(Renderer()) as started:
        yield started


def test_it_draws_what_vl_convert_does_also_after_an_error(renderer):
    with pytest.raises(ValueError, match="Vega-Lite"):
        renderer.png({"mark": "no such mark"})
    assert b64decode(renderer.png(SPEC)) == vl_convert.vegalite_to_png(SPEC)


def test_a_crash_costs_one_plot(renderer):
    image = renderer.png(SPEC)
    renderer._process.kill()
    renderer._process.wait()
    with pytest.raises(ValueError, match="did not answer"):
        renderer.png(SPEC)
    assert renderer.png(SPEC) == image


def test_its_process_ends_with_its_input(renderer):
    renderer.png(SPEC)
    renderer._process.communicate(timeout=60)
    assert renderer._process.returncode == 0
