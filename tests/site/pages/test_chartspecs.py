"""Charts are drawn without checking them against Vega-Lite's schema, so that is done here."""

import subprocess
import sys

import altair as alt
import pytest

from onrecord_mkdocs.pages.chartspecs import specification
from support.macros import Macros


@pytest.mark.parametrize(
    "call",
    [
        'chart(trials("poker"), by="note", show="decision")',
        'curve(trials("poker"), x="repeat", by="note", predicted={"a line": "line"}, decision="VERIFY")',
        'forest(trials("poker"), across="note", by="bonus", decision="VERIFY")',
    ],
)
def test_a_chart_is_valid_vega_lite(poker, call):
    spec = specification(Macros(poker)(call), narrow=True)
    alt.LayerChart.validate(spec)
    assert "point" in [layer["mark"]["type"] for layer in spec["layer"]]


def test_altair_is_not_loaded_until_a_chart_must_be_drawn():
    code = "import sys, onrecord_mkdocs.plugin; print('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
