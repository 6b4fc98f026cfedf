"""The shared layers and training loop."""

import jax.numpy as jnp
import numpy as np
from scipy.special import expit

from gaspath.learning.layers import dense, freeze_batch_norm, init_dense, init_lstm, init_mlp, lstm_step, mlp
from gaspath.learning.training import dropout, train


def test_the_lstm_follows_the_textbook_equations():
    rng = np.random.default_rng(0)
    layer, x, hidden, cell = init_lstm(rng, 3, 4), rng.normal(size=3), *rng.normal(size=(2, 4))
    i, f, g, o = np.split(x @ layer["weight"][:3] + hidden @ layer["weight"][3:] + layer["bias"], 4)
    new_cell = expit(f) * cell + expit(i) * np.tanh(g)
    np.testing.assert_allclose(
        lstm_step(np, layer, x, hidden, cell), [expit(o) * np.tanh(new_cell), new_cell]
    )


def test_a_frozen_network_gives_one_row_what_the_batch_gave_it():
    rng = np.random.default_rng(0)
    layers, x = init_mlp(rng, (3, 8, 4, 1), batch_norm=True), rng.normal(5, 3, (50, 3))
    np.testing.assert_allclose(mlp(np, freeze_batch_norm(layers, x), x[:1]), mlp(np, layers, x)[:1])
    np.testing.assert_allclose(mlp(jnp, layers, jnp.asarray(x)), mlp(np, layers, x), atol=1e-4)


def test_dropout_keeps_the_mean_and_is_off_in_validation():
    import jax

    thinned = dropout(jax.random.key(0), 0.25)(0, jnp.ones(20_000))
    assert abs(float((thinned == 0).mean()) - 0.25) < 0.02
    assert abs(float(thinned.mean()) - 1) < 0.02
    assert dropout(None, 0.25) is None


def squared_error(layer, batch, key):
    return jnp.mean((dense(layer, batch[0]) - batch[1]) ** 2)


def test_training_finds_least_squares_and_stops_at_the_best_epoch():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(64, 2))
    y, start = x @ [[2.0], [-1.0]] + rng.normal(0, 0.1, (64, 1)), init_dense(rng, 2, 1)
    settings = {"epochs": 300, "batch_size": 64, "learning_rate": 0.05}
    fitted = train(squared_error, start, (x, y), **settings).parameters
    exact = np.linalg.lstsq(np.column_stack([x, np.ones(64)]), y)[0]
    np.testing.assert_allclose(fitted["weight"], exact[:2], atol=1e-3)

    held_out = (x, (dense(start, x) + y) / 2)
    stopped = train(squared_error, start, (x, y), held_out, patience=5, **settings)
    assert len(stopped.validation_loss) == np.argmin(stopped.validation_loss) + 6
    assert np.isclose(
        squared_error(stopped.parameters, held_out, None), min(stopped.validation_loss), atol=1e-6
    )
