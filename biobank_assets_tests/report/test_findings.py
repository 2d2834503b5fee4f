import lxml.html
import polars as pl
import pytest

from biobank_assets.project.reporting import sections
from biobank_assets.report.results import read_results
from biobank_assets.report.wording import as_html, cells
from biobank_assets_tests.report.invented import DECLARED, invent, published


@pytest.fixture
def found(tmp_path):
    """A study's headline and all its sentences, as a reader sees them."""

    def found(study, *frames):
        with read_results(published(tmp_path, dict(frames))) as results:
            finding = sections(results.project)["study", study].found(results, study)
        sentences = [finding.headline, *finding.details, finding.caveat]
        plain = [lxml.html.fromstring(f"<p>{as_html(s)}</p>").text_content() for s in sentences]
        return plain[0], " ".join(plain)

    return found


def table(name, **words):
    return name, invent(DECLARED[name], **words)


def scan(**gains):
    """A disease for each (gain, p-value against the inputs, p-value against the controls)."""
    name, rows = table("survival.comparisons", disease=list(gains), metric=["c_index"])
    figures = [
        {"delta": d, "ci_low": d - 0.004, "ci_high": d + 0.004, "p_value": p, "q_value": p}
        for disease, baseline in rows.select("disease", "baseline").iter_rows()
        for gain, against_inputs, against_controls in [gains[disease]]
        for p in [against_inputs if baseline == "inputs" else against_controls]
        for d in [gain if baseline == "inputs" or p < 0.05 else 0.0]
    ]
    metrics = table("survival.metrics", disease=list(gains), c_index=[0.75])
    return metrics, (name, rows.with_columns(pl.DataFrame(figures)))


def test_a_gain_is_claimed_only_where_the_controls_were_beaten(found):
    gains = {"gout": (0.02, 1e-6, 1e-6), "curved": (0.09, 1e-6, 0.5), "flat": (0.0, 0.9, 0.9)}
    headline, text = found("carry-over", *scan(**gains))
    assert headline == "The imputed panel improves the prediction of 1 of 3 outcomes."
    assert "largest gain is for gout, with LightGBM: C rises from 0.730 to 0.750" in text
    assert "for curved, by up to 0.09 in C, but a" in text and "no gain for flat" in text


def test_no_gain_is_said_plainly_but_not_where_the_data_are_too_weak(found):
    headline, _ = found("carry-over", *scan(flat=(0.0, 0.9, 0.9)))
    assert headline == "No gain from the imputed panel itself: 1 outcome tested."
    headline, _ = found("carry-over", *scan(flat=(0.0, 0.9, 0.9), vague=(0.01, 0.3, 0.3)))
    assert headline == "No gain was shown: 2 outcomes tested, 1 of them inconclusive."


def test_with_several_methods_each_has_its_own_verdicts_and_a_disease_counts_once(found):
    helps, does_not = scan(gout=(0.02, 1e-6, 1e-6)), scan(gout=(0.0, 0.9, 0.9))
    both = [
        (name, pl.concat([rows, other.with_columns(method=pl.lit("clip"))]))
        for (name, rows), (_, other) in zip(helps, does_not, strict=True)
    ]
    headline, text = found("carry-over", *both)
    assert headline == "The imputed panel improves the prediction of the one outcome tested."
    assert "With CLIP, the verdict is “no gain” for gout." in text
    assert "With LightGBM, the verdict is “improves” for gout." in text


def test_diseases_that_were_not_tested_are_not_counted_as_no_gain(found):
    name, metrics = table("survival.metrics", disease=["rare", "parted"])
    metrics = metrics.with_columns(status=pl.Series(["too few events", "separation in age"]))
    empty = DECLARED["survival.comparisons"]
    headline, text = found("carry-over", (name, metrics), (empty.name, empty.empty()))
    assert headline == "The data cannot say whether the imputed panel helps."
    assert "too few events to test rare" in text and "could not be fitted for parted" in text


def test_imputed_hazard_ratios_stand_beside_the_shuffled_and_never_lead(found):
    origins = ["measured", "imputed", "shuffled"]
    ratios = table("survival.associations", disease=["flat"], q_value=[0.001], origin=origins)
    headline, text = found("carry-over", *scan(flat=(0.0, 0.9, 0.9)), ratios)
    assert headline.startswith("No gain")
    assert "never support a finding alone: 2 of 2 have q < 0.05, against 2 when" in text


def test_corrected_hazard_ratios_lead_and_say_what_an_assay_is_worth(found):
    figures = {"q_value": [0.001], "effective_n": [250.0], "selected_by": ["age"]}
    ratios = table("survival.associations", disease=["flat"], **figures)
    headline, text = found("carry-over", *scan(flat=(0.0, 0.9, 0.9)), ratios)
    assert headline.startswith("2 analytes are associated with 1 outcome (q < 0.05 for 2 of 2 corr")
    assert headline.endswith("No gain from the imputed panel itself: 1 outcome tested.")
    assert "from 100 measured people of 500" in text and "each assay is worth 2.50 assays" in text
    assert "For 2 analytes, the corrected ratio reweights the measured people" in text


def test_a_transfer_without_outcomes_reports_its_accuracy_alone(found):
    name, scores = table("imputation.scores", split=["validation"], r2=[0.4])
    headline, text = found(
        "carry-over", (name, scores.with_columns(is_kept=pl.Series([True, False])))
    )
    assert headline == "With LightGBM, 1 of 2 analytes can be imputed (median held-out R² 0.40)."
    assert "untested" in text


def test_classes_are_told_apart_only_if_the_interval_leaves_chance_out(found):
    weak = table("classify.metrics", kappa=[0.1], kappa_ci_low=[-0.05], kappa_ci_high=[0.25])
    headline, text = found("classes", weak)
    assert headline.endswith("not told apart beyond chance: kappa 0.10 (95% CI -0.05 to 0.25).")
    assert "not a future risk" in text


def test_risks_that_were_withheld_are_said_to_be(found):
    name, rows = table("survival.horizons", auroc_ci_low=[0.7], model=["selected"])
    headline, text = found("future", (name, rows.with_columns(auroc=pl.Series([0.8, None]))))
    assert headline == "Risk is predicted beyond chance for 1 of 2 outcomes."
    assert "No risk is given for 1 of the 2" in text


def test_probes_are_associations_and_no_clusters_is_a_result(found):
    search = table("profile.clusterings", status=["no stable clusters"])
    headline, text = found("usual", search, table("profile.probes"))
    assert headline == "There are no stable clusters among 500 people."
    assert "(an unvalidated proxy)" in text and "never a risk" in text


def test_an_exposure_is_reported_under_its_fullest_adjustment_with_every_level(found):
    name, rows = table(
        "survival.hazard_ratios",
        disease=["gout"],
        exposure=["smoking"],
        adjustment=["crude", "full"],
        contrast=["current", "former"],
        reference=["never"],
    )
    rows = rows.with_columns(
        adjusted_for=pl.Series(["", "", "age", "age"]), hazard_ratio=pl.Series([9.0, 9, 2, 1.2])
    )
    headline, _ = found("scan", (name, rows.with_columns(ci_low=pl.lit(None, pl.Float64))))
    assert "2.00 for current against never and 1.20 for former against never" in headline


@pytest.mark.parametrize(
    ("deltas", "q", "said"),
    [
        ([0.02, 0.02], 0.5, "is not shown to differ from “base” (2 outcomes tested), at q < 0.05"),
        ([-0.02, -0.02], 0.01, "predicts worse than “base” for both outcomes, at q < 0.05"),
        ([0.02, -0.02], 0.01, "predicts better than “base” for 1 of 2 outcomes, and worse for 1,"),
    ],
)
def test_arms_are_said_to_differ_only_as_the_tests_show(found, deltas, q, said):
    words = {"study": ["scan"], "metric": ["c_index"], "baseline": ["base"], "q_value": [q]}
    name, rows = table("survival.comparisons", **words)
    metrics = table("survival.metrics", study=["scan"])
    assert said in found("scan", metrics, (name, rows.with_columns(delta=pl.Series(deltas))))[0]


def test_a_study_that_has_not_run_says_so(found):
    assert found("future")[0] == "There are no results yet."


def test_a_column_keeps_one_precision_and_a_small_p_value_is_not_zero():
    assert cells(pl.Series("gain", [0.0312, -0.00001, None])) == ["0.0312", "0.0000", ""]
    assert cells(pl.Series("p_value", [1e-9, 0.04])) == ["<0.001", "0.040"]


def test_one_wide_interval_does_not_round_the_others_to_no_effect():
    assert cells(pl.Series("ci_high", [0.96, 12.0])) == ["0.96", "12.00"]
    assert cells(pl.Series("ccs", [150.24, 183.0])) == ["150.2", "183.0"]


def test_a_rare_risk_and_a_small_gain_are_not_given_as_zero(found):
    rare = table("survival.horizons", model=["selected"], expected=[0.00042], observed=[0.00011])
    assert "averages 0.042%, against 0.011% observed" in found("future", rare)[1]
    assert "by 0.0004 (" in found("carry-over", *scan(gout=(0.0004, 1e-6, 1e-6)))[1]
