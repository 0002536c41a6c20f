"""Whether a Gaussian describes the state: a cheap screen, and the evidence of samples."""

import numpy as np
from scipy.special import ndtr

from gpssm_core.arrays import Array
from gpssm_core.propagation.gaussian import square_root
from gpssm_core.propagation.request import Request
from gpssm_core.propagation.tube import LEVELS, Split, Tube

# Fewer paths than this say little about shape.
ENOUGH_SAMPLES = 200
# The largest gap between the Gaussian's and the samples' distribution functions that is harmless.
_GAP = 0.15
# A valley between two groups is this many times less dense than the peak of each.
_VALLEY = 3.0
_WINDOW = 10  # quantile levels, so 5% of the samples


def total_bend(tube: Tube, request: Request) -> float:
    """How far the dynamics depart from linear-Gaussian across the tube, summed over its steps.

    In units of the next step's spread. It takes a total of about 1 to deform a Gaussian visibly.
    """
    last, n = tube.last_step, len(request.mean)
    if last < tube.steps:
        return np.inf
    first, second = np.triu_indices(n)
    directions = np.eye(n)[first] + np.eye(n)[second]
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    probes = np.vstack([radius * directions for radius in (-2.5, -1, 1, 2.5)])
    plane = np.column_stack([np.ones(len(probes)), probes])
    points = tube.mean[:-1, None] + probes @ square_root(tube.cov[:-1]).mT
    with np.errstate(all="ignore"):
        flat = request.model.predict(points.reshape(-1, n))
        mean, variance = (values.reshape(points.shape) for values in flat)
        offsets = mean - mean[:, :1]
        residual = offsets - plane @ np.linalg.pinv(plane) @ offsets
        sd = np.where(tube.sd[1:] > 0, tube.sd[1:], np.inf)
        bend = np.abs(residual).max(axis=1) / sd + np.ptp(variance, axis=1) / (2 * sd**2)
    return float(np.nan_to_num(bend, nan=np.inf).max(axis=1).clip(max=1e6).sum())


def first_misleading_step(tube: Tube, sampled: Tube) -> int | None:
    """When the Gaussian with `tube`'s moments first differs plainly from the samples."""
    assert sampled.quantiles is not None
    mean, sd = tube.mean[..., None], tube.sd[..., None]
    with np.errstate(all="ignore"):
        gap = np.abs(ndtr((sampled.quantiles - mean) / sd) - LEVELS).max(axis=2)
    # The second term is what sampling alone can reach, over thousands of steps.
    differs = (gap > max(_GAP, 2.8 / np.sqrt(sampled.samples))) & _has_spread(sampled.quantiles)
    steps = np.flatnonzero(differs.any(axis=1) | (_valleys(sampled.quantiles) > 0).any(axis=(1, 2)))
    return int(steps[0]) if steps.size else None


def last_split(sampled: Tube) -> Split | None:
    """The clearest pair of groups at the last step that has one."""
    assert sampled.quantiles is not None
    depth = _valleys(sampled.quantiles)
    steps = np.flatnonzero(depth.any(axis=(1, 2)))
    if not steps.size:
        return None
    step = int(steps[-1])
    state, start = divmod(int(depth[step].argmax()), depth.shape[2])
    values = sampled.quantiles[step, state]
    cut = start + int(np.diff(values[start : start + _WINDOW + 1]).argmax()) + 1
    centres = float(np.median(values[:cut])), float(np.median(values[cut:]))
    return Split(step, state, float(LEVELS[cut - 1 : cut + 1].mean()), centres)


def _has_spread(quantiles: Array) -> np.ndarray:
    """Whether the samples differ by more than rounding, (steps + 1, n)."""
    return np.ptp(quantiles, axis=2) > 1e-13 * np.abs(quantiles).max(axis=2)


def _valleys(quantiles: Array) -> Array:
    """For each window of quantiles: how much denser both its sides get, or 0 if not plainly."""
    widths = quantiles[..., _WINDOW:] - quantiles[..., :-_WINDOW]
    left = np.minimum.accumulate(widths, axis=2)
    right = np.minimum.accumulate(widths[..., ::-1], axis=2)[..., ::-1]
    with np.errstate(all="ignore"):
        depth = widths / np.maximum(left, right)
    return np.where((depth > _VALLEY) & _has_spread(quantiles)[..., None], depth, 0)
