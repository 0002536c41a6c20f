"""The marginal likelihood in the Gram matrix's eigenbasis, where signal and noise are cheap."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpssm_core.arrays import Array


class Levels(NamedTuple):
    """y ~ N(0, signal K + noise I), and the log likelihood of that."""

    likelihood: float
    signal: float
    noise: float


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Eigenvalues of K, how often each occurs, and the squared length of y in its eigenspace."""

    values: Array
    counts: Array
    energy: Array

    @classmethod
    def of_gram(cls, gram: Array, y: Array) -> "Spectrum":
        values, vectors = np.linalg.eigh(gram)
        return cls(np.maximum(values, 0), np.ones(len(y)), (y @ vectors) ** 2)

    def best_levels(
        self, signal: float | None, noise: float | None, lowest: float, highest: float
    ) -> Levels:
        """Maximise over whichever variance is None, with lowest <= noise / signal <= highest."""
        if signal is not None and noise is not None:
            lowest = highest = max(noise / signal, lowest)
        low, high = np.log(lowest), np.log(max(highest, lowest))
        for _ in range(3):
            logs = low + (high - low) * _STEPS
            likelihoods, signals = self._profile(np.exp(logs), signal, noise)
            best = int(likelihoods.argmax())
            low, high = logs[max(best - 1, 0)], logs[min(best + 1, len(logs) - 1)]
        return Levels(likelihoods[best], signals[best], signals[best] * np.exp(logs[best]))

    def _profile(
        self, ratios: Array, signal: float | None, noise: float | None
    ) -> tuple[Array, Array]:
        count = self.counts.sum()
        shifted = ratios[:, None] + self.values
        misfit = (1 / shifted) @ self.energy
        if signal is not None:
            signals = np.full(len(ratios), signal)
        else:
            signals = misfit / count if noise is None else noise / ratios
        log_determinant = np.log(shifted) @ self.counts + count * np.log(2 * np.pi * signals)
        return -0.5 * (misfit / signals + log_determinant), signals


_STEPS = np.linspace(0, 1, 33)
