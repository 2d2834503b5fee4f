from dataclasses import replace

import numpy as np
import pytest

from biobank_assets.errors import BiobankError
from biobank_assets.stats import training
from biobank_assets.stats.networks import forward, in_chunks, new_layers
from biobank_assets.stats.training import Monitor, Schedule, train

SLOPES = np.array([[1.0], [-2.0], [0.5]], np.float32)
X = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
ROWS = X, X @ SLOPES
SCHEDULE = Schedule(epochs=12, batch_size=32, learning_rate=0.1, averaging=0.5)
traces = []


def loss(weights, batch):
    if not isinstance(batch[0], np.ndarray):
        traces.append(batch[0].shape)
    return ((forward(weights, batch[0]) - batch[1]) ** 2).mean()


def fit(schedule=SCHEDULE, rows=ROWS, validate=lambda w: loss(w, ROWS), seed=0, **options):
    weights = new_layers((3, 1), np.random.default_rng(0))
    return train(loss, weights, rows, validate, schedule, seed=seed, **options)


def slopes(trained):
    return trained.weights[0]["weight"]


def interrupt_at(epoch):
    def report(done, total, unit):
        if done == epoch:
            raise KeyboardInterrupt

    return report


def test_it_finds_the_planted_slopes():
    assert slopes(fit(replace(SCHEDULE, epochs=40))) == pytest.approx(SLOPES, abs=1e-3)


def test_a_seed_repeats_exactly_and_another_differs():
    assert np.array_equal(slopes(fit()), slopes(fit()))
    assert not np.array_equal(slopes(fit()), slopes(fit(seed=1)))


def test_it_stops_after_its_patience_and_keeps_the_best_epoch():
    scores, seen = iter([3, 1, 2, 2, 0]), []

    def validate(weights):
        seen.append(weights[0]["weight"])
        return next(scores)

    trained = fit(replace(SCHEDULE, patience=2), validate=validate)
    assert (trained.epochs, len(seen)) == (2, 4)
    assert np.array_equal(slopes(trained), seen[1])


def test_without_patience_it_runs_every_epoch_and_never_validates():
    assert fit(replace(SCHEDULE, patience=None), validate=None).epochs == 12


def test_other_rates_and_seeds_reuse_the_compilation():
    fit()
    traces.clear()
    fit(replace(SCHEDULE, learning_rate=0.01, weight_decay=0.1), seed=3)
    assert traces == []


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(monitor=Monitor(interrupt_at(5), tmp_path))
    epochs = []
    resumed = fit(monitor=Monitor(lambda done, *_: epochs.append(done), tmp_path))
    assert epochs == list(range(6, 13))
    assert np.array_equal(slopes(resumed), slopes(fit()))


def test_a_checkpoint_of_other_data_is_not_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    fit(rows=(X, -ROWS[1]), monitor=Monitor(checkpoints=tmp_path))
    assert np.array_equal(slopes(fit(monitor=Monitor(checkpoints=tmp_path))), slopes(fit()))


def test_a_loss_that_overflows_is_refused():
    with pytest.raises(BiobankError, match="no longer finite in epoch 1"):
        fit(rows=(X * 1e30, ROWS[1]))


@pytest.mark.parametrize("rows", [0, 5, 5000])
def test_chunks_change_nothing(rows):
    values = np.arange(2.0 * rows).reshape(rows, 2)
    assert np.array_equal(in_chunks(np.add, values, values), 2 * values)
