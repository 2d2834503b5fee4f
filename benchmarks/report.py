"""The report's cost as diseases are added, against drawing its charts ahead as SVG.

python benchmarks/report.py [--diseases 600] [--analytes 170]

The rows are invented. More diseases can cost less, once tables are too long for the workbook.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import lxml.html
import vl_convert

from biobank_assets.project.reporting import write_report
from biobank_assets_tests.report.invented import DECLARED, invent, published

SCANNED = (
    "survival.metrics",
    "survival.comparisons",
    "survival.associations",
    "survival.learning_curves",
    "explaining.influence",
    "explaining.correlations",
    "imputation.scores",
)


def draw_ahead(page: Path) -> int:
    """Draws every choice of every chart, as a page without Vega would need."""
    count = 0
    for script in lxml.html.parse(page).xpath("//figure/script/text()"):
        figure = json.loads(script)
        for view in figure["views"]:
            columns = view["columns"]
            rows = [dict(zip(columns, r, strict=True)) for r in zip(*columns.values(), strict=True)]
            datasets = figure["spec"].get("datasets", {}) | {"rows": rows}
            vl_convert.vegalite_to_svg(figure["spec"] | {"datasets": datasets})
            count += 1
    return count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--diseases", type=int, default=600)
    parser.add_argument("--analytes", type=int, default=170)
    options = parser.parse_args()
    analytes = [f"analyte_{n}" for n in range(options.analytes)]
    with tempfile.TemporaryDirectory() as folder:
        for count in (options.diseases, options.diseases // 10):
            diseases = [f"disease_{n}" for n in range(count)]
            frames = {t: invent(DECLARED[t], disease=diseases, analyte=analytes) for t in SCANNED}
            project = published(Path(folder, str(count)), frames)
            start = time.process_time()
            write_report(project, project.report)
            seconds, size = time.process_time() - start, project.report.stat().st_size
            print(f"{count} diseases: {seconds:.1f} CPU-s, {size / 1e6:.1f} MB")
        start = time.process_time()
        charts = draw_ahead(project.report)
        print(f"Its {charts} charts as SVG would add {time.process_time() - start:.1f} CPU-s")


if __name__ == "__main__":
    main()
