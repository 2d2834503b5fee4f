"""From a disease's model to analytes, genes and traits, and back to the source cohort."""

from biobank_assets.report import charts
from biobank_assets.report.figure import Figure


def _path() -> charts.Chart:
    """Three columns of names, evenly spread in the order of their best rows, and their links."""
    places = [charts.calculated("analyte_y", "0.5")]
    for node in ("gene", "trait"):
        places += [
            {"joinaggregate": [{"op": "min", "field": "rank", "as": "best"}], "groupby": [node]},
            {"window": [{"op": "dense_rank", "as": "place"}], "sort": [{"field": "best"}]},
            {"joinaggregate": [{"op": "max", "field": "place", "as": "places"}]},
            charts.calculated(f"{node}_y", "(datum.place - 0.5) / datum.places"),
        ]

    def level(node: str) -> charts.Chart:
        return charts.number(f"{node}_y", None, axis=None, scale={"domain": [1, 0]})

    def links(left: str, right: str, start: int, end: int) -> charts.Chart:
        ends = {"x": {"value": start}, "x2": {"value": end}}
        ends_y = {"y": level(left), "y2": {"field": f"{right}_y"}}
        return charts.layer("rule", ends | ends_y, color=charts.GREY, opacity=0.8)

    def names(node: str, at: int, **style: str) -> charts.Chart:
        distinct = {"aggregate": [{"op": "count", "as": "n"}], "groupby": [node, f"{node}_y"]}
        encoding = {"x": {"value": at}, "y": level(node), "text": {"field": node}}
        return charts.layer("text", encoding, distinct, fontSize=12, **style)

    layers = [
        links("analyte", "gene", 8, 90),
        links("gene", "trait", 180, 300),
        names("analyte", 0, align="right", color=charts.INK, fontWeight="bold"),
        names("gene", 135, color=charts.BLUE, fontStyle="italic"),
        names("trait", 308, align="left", color=charts.INK),
    ]
    return {"transform": places, "layer": layers, "width": charts.WIDTH, "height": 260}


_INFLUENCE = Figure(
    "What the model leans on",
    "Penalised coefficients of the imputed analytes, given the inputs. They are no evidence that "
    "an analyte itself matters, and may be noise unless the verdict is “improves”.",
    """
    SELECT disease, method, verdict, analyte, coefficient,
        if(is_influential, 'influential', 'other') AS role
    FROM explaining.influence
    JOIN marts.verdicts USING (study, disease, method)
    WHERE study = $study AND rank <= 10
    ORDER BY verdict <> 'improves', gain DESC, disease, method, rank
    """,
    lambda: charts.bars(
        "analyte",
        "coefficient",
        "Log hazard ratio per SD",
        color="role",
        colors={"influential": charts.ORANGE, "other": charts.GREY},
    ),
    choose=("disease", "method", "verdict"),
)
_PATH = Figure(
    "From analyte to gene to trait",
    "The genes at an analyte's variants, and the other traits that the GWAS Catalog reports most "
    "unusually often at those genes, best first. A shared gene is a lead, not a cause. Analytes "
    "with a significant corrected hazard ratio come first, then those that the models lean on.",
    """
    WITH leaned_on AS (
        SELECT analyte, max(abs(coefficient)) AS size
        FROM explaining.influence WHERE study = $study GROUP BY analyte
    ),
    corrected AS (
        SELECT analyte, min(p_value) AS least_p FROM survival.associations
        WHERE study = $study AND origin = 'corrected' AND q_value < 0.05 GROUP BY analyte
    )
    SELECT analyte AS choice, replace(evidence, '_', ' ') AS evidence, analyte, gene, trait, rank
    FROM genetics.phewas
    LEFT JOIN leaned_on USING (analyte)
    LEFT JOIN corrected USING (analyte)
    WHERE study = $study AND trait_rank <= 6
    QUALIFY row_number() OVER (PARTITION BY analyte, evidence, trait ORDER BY rank) <= 3
    ORDER BY least_p, size DESC, analyte, evidence, rank
    """,
    _path,
    choose=("choice", "evidence"),
    along="gene",
    most=14,
)
_VALIDATION = Figure(
    "Do the genes' traits show in the source cohort?",
    "The difference in the measured analyte by a trait that its genes pointed to, adjusted for the "
    "covariates, with its 95% interval.",
    """
    SELECT analyte, trait, trait_column || ': ' || contrast AS contrast,
        effect, ci_low, ci_high, q_value, n
    FROM genetics.validation
    WHERE study = $study AND effect IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY analyte, trait_column, contrast ORDER BY evidence) = 1
    ORDER BY p_value, analyte, contrast
    """,
    lambda: charts.dots("analyte", "effect", "Difference, in SDs of the analyte", reference=0),
    choose=("contrast",),
    along="analyte",
    most=15,
)
_RISK_CURVES = Figure(
    "Predicted risk in the source cohort",
    "The target's Cox model, applied to the source's samples: the mean curve of each third of "
    "predicted risk. Death competes, if it is recorded. Groups under 20 samples are not drawn.",
    r"""
    WITH tertiles AS (
        SELECT disease, quantile_disc(log_hazard_ratio, [1 / 3, 2 / 3]) AS cuts
        FROM risk_curves.$study GROUP BY disease
    ),
    thirds AS (
        SELECT *, 1 + (log_hazard_ratio > cuts[1])::INT + (log_hazard_ratio > cuts[2])::INT AS third
        FROM risk_curves.$study JOIN tertiles USING (disease)
        WHERE log_hazard_ratio IS NOT NULL
    ),
    means AS (
        SELECT disease, third, count(*) AS samples, avg(COLUMNS('^risk_'))
        FROM thirds GROUP BY disease, third HAVING samples >= 20
    )
    SELECT disease, ['lowest', 'middle', 'highest'][third] || ' third' AS risk_group, samples,
        regexp_extract(horizon, '\d+')::INTEGER AS years, 100 * risk AS percent
    FROM (UNPIVOT means ON COLUMNS('^risk_') INTO NAME horizon VALUE risk)
    ORDER BY max(risk) OVER (PARTITION BY disease) DESC, disease, third, years
    """,
    lambda: charts.lines(
        ("years", "Years since the sample"), ("percent", "Predicted risk (%)"), color="risk_group"
    ),
    choose=("disease",),
)
_CORRELATIONS = Figure(
    "Measured analytes and predicted risk",
    "Partial correlations in the source cohort, given the covariates, for the analytes and "
    "outcomes with the strongest ones. A dot marks q < 0.05. Predicted risk is a function of the "
    "inputs, so these are leads, not associations with the outcome itself.",
    """
    WITH pairs AS (
        SELECT *, max(abs(partial_r)) OVER (PARTITION BY disease) AS strongest
        FROM explaining.correlations
        WHERE study = $study AND partial_r IS NOT NULL
    )
    SELECT 'visit ' || (visit + 1) AS visit, analyte, disease, partial_r, q_value, n,
        if(q_value < 0.05, '•', '') AS mark
    FROM pairs
    QUALIFY dense_rank() OVER (ORDER BY strongest DESC, disease) <= 20
    ORDER BY pairs.visit, max(abs(partial_r)) OVER (PARTITION BY analyte) DESC, analyte, disease
    """,
    lambda: charts.heat_map(
        "disease", "analyte", "partial_r", "Partial r", is_signed=True, label="mark"
    ),
    choose=("visit",),
    along="analyte",
    most=20,
)
_ANNOTATIONS = Figure(
    "Candidate identities",
    "The nearest reference compounds by mass and cross section. They are candidates, not "
    "identifications.",
    """
    SELECT analyte, mz::VARCHAR AS mz, ccs, rank, name, adduct, ppm_error, ccs_error_percent
    FROM explaining.annotations
    WHERE study = $study AND rank <= 3
    ORDER BY analyte, rank
    """,
    most=200,
)

FIGURES = (_INFLUENCE, _PATH, _VALIDATION, _RISK_CURVES, _CORRELATIONS, _ANNOTATIONS)
