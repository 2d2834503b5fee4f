"""What each study found, and what each cohort holds, in plain words."""

from biobank_assets.report.findings import classify, cohort, profile, risk, survival, transfer
from biobank_assets.report.findings.finding import Finding
from biobank_assets.report.results import Results

__all__ = ["Finding", "find"]

_BY_KIND = {
    "transfer": transfer.finding,
    "survival": survival.finding,
    "classify": classify.finding,
    "risk": risk.finding,
    "profile": profile.finding,
    "cohort": cohort.finding,
}


def find(results: Results, name: str, kind: str) -> Finding:
    return _BY_KIND[kind](results, name) or Finding(
        "There are no results yet.", ["“biobank status” says why."]
    )
