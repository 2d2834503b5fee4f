"""Cox models and their evaluation, for many diseases at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from biobank_assets.survival.comparison import compare_risk, concordance
    from biobank_assets.survival.cox import fit_cox
    from biobank_assets.survival.lasso import lasso_path

__all__ = ["compare_risk", "concordance", "fit_cox", "lasso_path"]

_MODULES = {
    "compare_risk": "comparison",
    "concordance": "comparison",
    "fit_cox": "cox",
    "lasso_path": "lasso",
}


def __getattr__(name: str) -> Any:
    """Imports numba and SciPy on first use, so that the light modules here stay light."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
