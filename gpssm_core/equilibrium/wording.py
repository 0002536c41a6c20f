"""Numbers as they appear in the results' sentences."""

import numpy as np

from gpssm_core.arrays import Array


def count_text(count: float) -> str:
    """Three significant digits, with a power of ten only for a huge count."""
    return f"{float(f'{count:.3g}'):,.0f}" if count < 1e9 else f"{count:.1e}".replace("+", "")


def state_text(x: Array, spread: Array) -> str:
    """A state, down to the third significant digit of `spread`."""
    texts = []
    for value, size in zip(x.tolist(), spread.tolist(), strict=True):
        size = max(size, 1e-4 * abs(value)) if size < 1e-13 * abs(value) else size
        if 0 < size < np.inf:
            value = round(value, 2 - int(np.floor(np.log10(size)))) + 0.0
        texts.append(f"{value:.15g}" if np.isfinite(size) else f"{value:.3g}")
    text = ", ".join(texts).replace("-", "−")
    return text if len(x) == 1 else f"({text})"


def list_text(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}"
