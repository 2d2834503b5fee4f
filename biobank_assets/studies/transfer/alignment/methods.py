"""Fits an alignment method to paired samples.

Of the five folds, one is held out, the next validates and three train. A small cohort is
cross-fitted: each fold is held out in turn, and the tuned method is refitted on the other four.
"""

from dataclasses import replace

import numpy as np

from biobank_assets.errors import BiobankError
from biobank_assets.stats.gate import OK, gate
from biobank_assets.studies.transfer.alignment.aligned import Aligned, Member
from biobank_assets.studies.transfer.alignment.linear import regression
from biobank_assets.studies.transfer.alignment.settings import Alignment
from biobank_assets.studies.transfer.alignment.tuning import SUMMARY_ROWS, Round
from biobank_assets.studies.transfer.method import FOLDS, FitContext, Pairs

FEWEST_PEOPLE = 50
CROSS_FIT_BELOW = 5000


def fit(method: str, pairs: Pairs, settings: Alignment, context: FitContext) -> Aligned:
    """`method` is one of `ALIGNMENT_METHODS`."""
    _refuse_too_few(method, pairs)
    candidates = settings.candidates if method == "auto" else (method,)
    is_refitted = len(pairs) < CROSS_FIT_BELOW if settings.cross_fit is None else settings.cross_fit
    folds = FOLDS if is_refitted and context.cross_fit else 1

    first = Round(pairs, 0, folds, candidates, settings, context).choose()
    if not is_refitted:
        return Aligned(main=first.member(), held_out=(0,), validation_ranks=first.ranks)
    main = first.member(refit_on=pairs)
    by_fold = []
    for fold in range(FOLDS if context.cross_fit else 0):
        choice = (
            Round(pairs, fold, folds, candidates, settings, context).choose() if fold else first
        )
        seen = pairs.take(pairs.fold != fold)
        by_fold.append(_on_basis_of(main, choice.member(refit_on=seen), seen))
    return Aligned(
        main=main,
        by_fold=tuple(by_fold),
        held_out=tuple(range(len(by_fold))),
        validation_ranks=first.ranks,
    )


def fit_control(real: Aligned, pairs: Pairs, settings: Alignment, context: FitContext) -> Aligned:
    """The method that `real` chose, with no more columns than it, on mismatched pairs."""
    settings = settings.model_copy(update={"features": real.dimensions})
    return fit(
        real.method, pairs.mismatched(context.seed), settings, replace(context, cross_fit=False)
    )


def _on_basis_of(main: Member, member: Member, seen: Pairs) -> Member:
    """Axes have an arbitrary order and sign, so a fold's are matched to the main member's, on the
    fold's own training rows. A column then means the same for everyone."""
    inputs = seen.inputs.head(SUMMARY_ROWS)
    wanted = main.columns(main.assays.input_residuals(inputs))
    reduction = regression(member.points(inputs), wanted, penalty=0.01)
    return member.model_copy(update={"reduction": reduction})


def _refuse_too_few(method: str, pairs: Pairs) -> None:
    status = gate({"people with both assays": len(np.unique(pairs.person))}, FEWEST_PEOPLE)
    if status == OK:
        status = gate({"pairs in a fold": np.bincount(pairs.fold, minlength=FOLDS).min()}, 2)
    if status != OK:
        raise BiobankError(
            f"{method} has {status}. Check that the files share their ids, or use lightgbm."
        )
