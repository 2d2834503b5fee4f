import numpy as np
import polars as pl
import pytest

from biobank_assets.stats.preprocess import Preprocessor
from biobank_assets.studies.transfer.explaining.influence import influence
from biobank_assets.survival import fit_cox
from biobank_assets.survival.cox_model import ArmModels


def test_analytes_whose_coefficients_cancel_are_not_influential():
    rng = np.random.default_rng(0)
    shared, apart, own = rng.normal(size=(3, 3000))
    imputed = pl.DataFrame({"a": shared + 0.2 * apart, "b": shared - 0.2 * apart, "c": own})
    fitted = Preprocessor.fit(imputed)
    years = rng.exponential(np.exp(-0.4 * apart - 0.3 * own))
    model = fit_cox(fitted.transform(imputed), years, np.ones(3000)).model
    models = ArmModels(preprocessors={"panel": fitted}, diseases={"gout": model})
    found = influence(models, "panel", imputed).sort("analyte")
    assert found["coefficient"].to_numpy() == pytest.approx([1, -1, 0.3], abs=0.15)
    assert found["is_influential"].to_list() == [False, False, True]
