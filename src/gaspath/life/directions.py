"""The few mixtures of sensors in which wear stands out from the noise."""

import numpy as np

from gaspath.core.types import Array


def strongest(changes: Array, noise: Array, most: int, floor: float, share: float = 0) -> Array:
    """A projection (sensors, directions) after which ``noise`` is independent and of unit size.

    It keeps the directions in which the rows of ``changes`` have a mean square above ``floor`` and above
    ``share`` of the largest: at least one, and at most ``most``.
    """
    whiten = np.linalg.inv(np.linalg.cholesky(noise)).T
    sizes, directions = np.linalg.eigh(whiten.T @ (changes.T @ changes / len(changes)) @ whiten)
    kept = np.clip(np.sum(sizes > max(floor, share * sizes[-1])), 1, most)
    return whiten @ directions[:, ::-1][:, :kept]
