"""Whether the imputed panel helps."""

from biobank_assets.report.charts import BLUE, GREEN, GREY, ORANGE, RED, dots, lines, scatter
from biobank_assets.report.figure import Figure
from biobank_assets.survival.figures import C_BY_ARM, DIFFERENCES

_VERDICTS = {
    "improves": GREEN,
    "explained by non-linearity": ORANGE,
    "no gain": BLUE,
    "inconclusive": GREY,
    "worse": RED,
}
GAINS = Figure(
    "Does the imputed panel help?",
    "The gain in held-out C from adding the imputed panel to the inputs, with its 95% interval. "
    "To count as improving, it must also beat splines of the inputs, their interactions, and a "
    "panel learnt from mismatched pairs. Clear changes come first, then the largest gains.",
    """
    SELECT method, disease, verdict, gain, ci_low, ci_high, q_value, events
    FROM marts.verdicts
    WHERE study = $study AND gain IS NOT NULL
    ORDER BY verdict <> 'improves', verdict IN ('no gain', 'inconclusive'), gain DESC, disease
    """,
    lambda: dots(
        "disease", "gain", "Gain in C", color="verdict", colors=_VERDICTS, reference=0,
        is_dodged=False,
    ),
    choose=("method",),
    along="disease",
)  # fmt: skip
_ALL_GAINS = Figure(
    "Every outcome",
    "Each point is an outcome: its gain, against how well the inputs alone predict it.",
    """
    SELECT method, disease, verdict, c_index_inputs, gain, events
    FROM marts.verdicts
    WHERE study = $study AND gain IS NOT NULL
    QUALIFY count(*) OVER (PARTITION BY method) > 15
    ORDER BY method, q_value DESC, disease
    """,
    lambda: scatter(
        ("c_index_inputs", "C of the inputs"),
        ("gain", "Gain in C"),
        color="verdict",
        colors=_VERDICTS,
        y_reference=0,
    ),
    choose=("method",),
)
_VERDICT_TABLE = Figure(
    "Verdicts",
    "The figures behind each verdict. The measured gain is that of the real assay, among the "
    "people who have it.",
    """
    SELECT disease, method, verdict, events, gain,
        q_value AS q, gain_over_splines AS "over splines",
        gain_over_interactions AS "over interactions", gain_over_shuffled AS "over shuffled",
        q_value_controls AS "q of controls", measured_gain
    FROM marts.verdicts
    WHERE study = $study
    ORDER BY verdict <> 'improves', gain DESC, disease, method
    """,
    most=1000,
)
_LEARNING_CURVES = Figure(
    "Learning curves",
    "The gain in C from the imputed panel when the Cox models are fitted on fewer people, with its "
    "95% interval. Every point is scored on the same people.",
    """
    SELECT disease, method, 100 * training_share AS percent, delta, ci_low, ci_high,
        NULL AS verdict
    FROM survival.learning_curves
    WHERE study = $study AND delta IS NOT NULL
    UNION ALL
    SELECT disease, method, 100, gain, ci_low, ci_high, verdict
    FROM marts.verdicts
    SEMI JOIN survival.learning_curves USING (study, disease, method)
    WHERE study = $study AND gain IS NOT NULL
    ORDER BY percent DESC, verdict <> 'improves', delta DESC, disease, method
    """,
    lambda: lines(
        ("percent", "Training people used (%)"),
        ("delta", "Gain in C"),
        has_interval=True,
        reference=0,
    ),
    choose=("disease", "method"),
)
OF_TRANSFERS = (
    GAINS,
    _ALL_GAINS,
    _VERDICT_TABLE,
    C_BY_ARM,
    *DIFFERENCES,
    _LEARNING_CURVES,
)
