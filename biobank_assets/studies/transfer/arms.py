"""The survival models that decide whether a transfer helps, and the comparisons between them."""

from collections.abc import Sequence

from biobank_assets.survival.plan import Arm, Comparison

MEASURED = "measured"
"""The population that has the assay, and the block of its measurements."""

TRAINING_SHARES = (0.1, 0.25, 0.5)

_INPUTS = ("covariates", "inputs")


def imputed_block(method: str) -> str:
    return f"imputed/{method}"


def shuffled_block(method: str) -> str:
    return f"shuffled/{method}"


def comparisons(methods: Sequence[str], *, has_assay: bool, curves: bool) -> list[Comparison]:
    """A transferred panel is a function of the inputs, so it must also beat three controls."""
    covariates = Arm(arm="covariates", blocks=("covariates",))
    inputs = Arm(arm="inputs", blocks=_INPUTS)
    splines = Arm(arm="inputs_splines", blocks=(*_INPUTS, "splines"))
    interactions = Arm(arm="inputs_interactions", blocks=splines.blocks, interacting=len(_INPUTS))
    pairs = [(inputs, covariates), (splines, inputs)]
    variants: list[dict[str, str | float]] = []
    if has_assay:
        measured = Arm(arm="inputs_measured", blocks=(*_INPUTS, MEASURED), population=MEASURED)
        pairs.append((measured, inputs.model_copy(update={"population": MEASURED})))
        variants.append({"population": MEASURED})
    if curves:
        variants += [{"training_share": share} for share in TRAINING_SHARES]
    for method in methods:
        real, control = imputed_block(method), shuffled_block(method)
        alone = Arm(arm="imputed", blocks=("covariates", real), method=method)
        joint = Arm(arm="inputs_imputed", blocks=(*_INPUTS, real), method=method)
        shuffled = Arm(arm="inputs_shuffled", blocks=(*_INPUTS, control), method=method)
        pairs += [(alone, covariates), (alone, inputs), (shuffled, inputs)]
        pairs += [(joint, baseline) for baseline in (inputs, splines, shuffled, interactions)]
        pairs += [(joint.model_copy(update=v), inputs.model_copy(update=v)) for v in variants]
    return [
        Comparison(arm=arm, baseline=baseline, if_it_beats=inputs if baseline.interacting else None)
        for arm, baseline in pairs
    ]


def arms_of(compared: Sequence[Comparison]) -> list[Arm]:
    return list(dict.fromkeys(arm for pair in compared for arm in (pair.baseline, pair.arm)))
