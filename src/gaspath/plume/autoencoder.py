"""Training NAIDN's denoising autoencoder. Importing this imports JAX.

The paper gives the layers and the loss, but no optimiser, noise level or length of training.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from gaspath.core.types import Array
from gaspath.learning.layers import Layer, freeze_batch_norm, init_mlp, mlp
from gaspath.learning.training import train
from gaspath.plume.naidn import (
    HIDDEN_SIZES,
    LATENT_SIZE,
    Naidn,
    UnitRange,
    choose_key_points,
    elu,
    encode,
    fused,
)

EPOCHS, BATCH_SIZE, LEARNING_RATE = 200, 32, 1e-3
NOISE = 0.1
"""The standard deviation of what is added to each point, whose span over the spectra is 1."""


@dataclass(frozen=True)
class Autoencoder:
    encoder: list[Layer]
    decoder: list[Layer]

    def reconstruct(self, normalised: Array) -> Array:
        return mlp(np, self.decoder, encode(np, self.encoder, normalised), elu)


def _loss(parameters: Any, batch: Any, key: Any) -> Any:
    """Equation 12, of spectra with noise added."""
    encoder, decoder = parameters
    noisy = batch + NOISE * jax.random.normal(key, batch.shape)
    return jnp.mean(jnp.sum((mlp(jnp, decoder, encode(jnp, encoder, noisy), elu) - batch) ** 2, axis=1))


def train_autoencoder(normalised: Array, seed: int) -> Autoencoder:
    """The network for rows of ``normalised``.

    n spectra span at most n directions, however many points they have. Input weights across that span
    see only noise, and output weights there only add error, so the best of both are zero. Turning the
    axes changes neither the squared error nor white noise. So the network is trained on coordinates within
    the span, and its first and last layers are then turned back to take and give whole spectra.
    """
    mean = normalised.mean(0)
    basis = np.linalg.qr((normalised - mean).T)[0]
    # The QR basis puts most of the variance on its first axes; a random turn spreads it, as Adam likes.
    rng = np.random.default_rng(seed)
    basis = basis @ np.linalg.qr(rng.standard_normal((basis.shape[1],) * 2))[0]
    coordinates = ((normalised - mean) @ basis).astype(np.float32)
    sizes = (basis.shape[1], *HIDDEN_SIZES, LATENT_SIZE)
    encoder, decoder = train(
        _loss,
        (init_mlp(rng, sizes, batch_norm=True), init_mlp(rng, sizes[::-1])),
        coordinates,
        epochs=EPOCHS,
        batch_size=BATCH_SIZE,
        learning_rate=LEARNING_RATE,
        seed=seed,
        description="Training the autoencoder",
    ).parameters
    first, *rest = freeze_batch_norm(encoder, coordinates, elu)
    weight, last = basis @ first["weight"], decoder[-1]
    return Autoencoder(
        [{"weight": weight, "bias": first["bias"] - mean @ weight}, *rest],
        [*decoder[:-1], {"weight": last["weight"] @ basis.T, "bias": basis @ last["bias"] + mean}],
    )


def fit_naidn(values: Array, places: Array, seed: int) -> Naidn:
    """Both branches and their fusion, for complete spectra whose columns lie at ``places`` on the grid."""
    key_points, input_range = choose_key_points(values, places), UnitRange.of(values)
    normalised = input_range(values)
    encoder = train_autoencoder(normalised, seed).encoder
    return Naidn(
        key_points, input_range, encoder, UnitRange.of(fused(key_points, encoder, values, normalised))
    )
