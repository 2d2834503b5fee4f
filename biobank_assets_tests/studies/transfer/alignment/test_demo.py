import numpy as np

from biobank_assets.studies.transfer.alignment import demo as paired


def test_a_seed_repeats_and_each_disease_has_its_events():
    cohort, again = paired.simulate(seed=3), paired.simulate(seed=3)
    assert np.array_equal(cohort.panel, again.panel)
    assert cohort.inputs.shape == (8000, 40)
    assert cohort.panel.shape == (2000, 60)
    named = [int(disease.rpartition("_")[2]) for disease in cohort.diseases]
    assert cohort.is_event.sum(axis=0).tolist() == named


def test_a_faint_disease_hides_in_the_inputs_low_variance_directions():
    cohort = paired.simulate()
    design = np.column_stack([np.ones(len(cohort.inputs)), cohort.covariates])
    residuals = cohort.inputs - design @ np.linalg.lstsq(design, cohort.inputs)[0]
    axes = np.linalg.svd(residuals, full_matrices=False)[0]
    z = axes.T @ cohort.is_event / cohort.is_event.std(axis=0)
    dominant, minor = (
        dict(zip(paired.DRIVERS, np.abs(part).max(axis=0), strict=True))
        for part in np.split(z, [12])
    )
    assert {driver for driver, strength in dominant.items() if strength > 5} == {"inputs"}
    assert {driver for driver, strength in minor.items() if strength > 5} == {"faint"}
