"""The most probable account of the readings, by Newton's method on its marginal likelihood."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpssm_core.arrays import Array, Mask
from gpssm_core.estimation.estimator import Maps
from gpssm_core.estimation.regression import Line, Prior
from gpssm_core.learning.hidden.account import EXACT, Account
from gpssm_core.learning.hidden.features import States
from gpssm_core.learning.hidden.filtering import Filtered, filtered
from gpssm_core.learning.hidden.grid import MOST_POINTS, Grid, OnGrid
from gpssm_core.learning.hidden.linearised import Around, Linearised
from gpssm_core.learning.hidden.readings import Readings, lagged
from gpssm_core.learning.hidden.shapes import Shapes, proposals, proposed_bend
from gpssm_core.progress import checkpoint

# In nats that the last round gained: a rough fit, a finished one, and the most that still counts
# as the answer, since it is then within a standard error of the peak.
ROUGH, FINISHED, CONVERGED = 1.0, 0.02, 0.5
MOST_ROUNDS, MOST_STEPS = 30, 6
# Up to so many parameters, every direction's curvature is measured, over this many standard errors.
MEASURED, NUDGE = 30, 0.2
# The least share of its rough information that a direction keeps.
LEAST_SHARE = 0.002
# No log variance changes by more than this in one step.
LONGEST_STEP = 1.5
# In posterior sds: the root mean square move of the states at which the lines have settled.
SETTLED = 0.1
# Lines will not do where the map departs from them by this share of the process sd.
CURVED = 0.1


@dataclass(frozen=True, eq=False)
class Fit:
    """`free` marks the noise parameters that are fitted. `left` is the last gain, in nats.

    One that was moved a little off its `peak` keeps the curvature there.
    """

    around: Around
    account: Account
    free: Mask
    grid: Grid | None = None
    left: float = np.inf
    peak: "Fit | None" = None

    @classmethod
    def first(cls, readings: Readings, lines: list[Line], sensor: Array, bends: bool) -> "Fit":
        """The plain regression, with its scatter shared out. `sensor` is NaN where unknown."""
        n, size = readings.width, len(lines[0].mean) - readings.inputs.shape[1]
        Y, lags = readings.filled, size // n
        states = States(lagged(Y, lags), np.zeros((len(Y), size, size)), readings.inputs)
        Z, rows = states.Z, readings.age >= lags
        priors = [Prior(line) for line in lines]
        for i, line in enumerate(lines if bends else ()):
            search = proposals(Z[rows], readings.values[rows, i], line)
            priors[i] = Prior(line, proposed_bend(search, i, n, "auto"))
        maps = Maps.plain(Z[rows], Y[rows], priors)
        scatter = 1 / maps.precision[0]
        noises = np.r_[
            scatter / 2, np.maximum(np.where(np.isnan(sensor), scatter / 3, sensor), EXACT)
        ]
        shared = np.zeros(n * (n - 1) // 2)
        weights = [regression.weights for regression in maps.regressions]
        account = Account.of(priors, weights, np.r_[np.log(noises), shared], lags)
        free = np.r_[np.ones(n, bool), np.isnan(sensor), shared > 0]
        return cls(Around(readings, account.priors, states, np.ones(Y.shape)), account, free)

    @property
    def readings(self) -> Readings:
        return self.around.readings

    @property
    def converged(self) -> bool:
        return self.left < CONVERGED

    @property
    def correlated(self) -> bool:
        return bool(self.free[2 * self.account.width :].any())

    @property
    def curved(self) -> bool:
        return self.grid is not None and _curved(self.around.states, self.account)

    @property
    def fitted(self) -> Mask:
        return np.r_[np.ones(self.account.weight_count, bool), self.free]

    @cached_property
    def posterior(self) -> Linearised | OnGrid:
        return (self.grid or self.around).at(self.account)

    @cached_property
    def filtered(self) -> Filtered:
        found = filtered(self.account, self.readings, self.around.uneven)
        exact = self.posterior
        if isinstance(exact, OnGrid):
            return found._replace(expected=exact.expected, variance=exact.variance)
        return found

    @cached_property
    def information(self) -> Array:
        """The rough one, corrected by differences of the gradient (a block BFGS update).

        It errs most where one noise trades against the other, so those directions come first.
        """
        if self.peak is not None:
            return self.peak.information
        fitted, total = self.fitted, self.posterior.information.copy()
        root = np.linalg.cholesky(total[np.ix_(fitted, fitted)])
        steps = np.linalg.inv(root) @ np.eye(len(fitted))[fitted]

        def curvature(directions: Array) -> Array:
            moved = (self.account.moved(NUDGE * step) for step in directions.T @ steps)
            ends = [(self.grid or self.around).at(account).gradient for account in moved]
            return steps @ (self.posterior.gradient - ends).T / NUDGE

        variances = np.zeros(len(fitted), bool)
        variances[self.account.weight_count :][: 2 * self.account.width] = True
        few = len(root) <= MEASURED
        basis = np.eye(len(root)) if few else np.linalg.qr(steps[:, variances & fitted])[0]
        images = curvature(basis)
        if not few:
            more = np.linalg.qr(np.hstack([basis, images]))[0][:, basis.shape[1] :]
            basis, images = np.hstack([basis, more]), np.hstack([images, curvature(more)])
        inner = basis.T @ images
        values, vectors = np.linalg.eigh((inner + inner.T) / 2)
        values = np.maximum(np.abs(values), LEAST_SHARE)
        half = (basis @ vectors * values + (images - basis @ inner) @ vectors) / np.sqrt(values)
        whitened = np.eye(len(root)) - basis @ basis.T + half @ half.T
        total[np.ix_(fitted, fitted)] = root @ whitened @ root.T
        return total

    @cached_property
    def errors(self) -> Array:
        """Each parameter's standard error. Zero for one that is not fitted."""
        errors, block = np.zeros(len(self.fitted)), np.ix_(self.fitted, self.fitted)
        errors[self.fitted] = np.sqrt(np.linalg.inv(self.information[block]).diagonal())
        return errors

    def settled(self, tolerance: float = FINISHED, rounds: int = MOST_ROUNDS) -> "Fit":
        """Climb with the lines held, draw them again around the new states, and repeat."""
        fit, share, last = self, 1.0, np.inf
        for _ in range(rounds):
            checkpoint("Learning the hidden state")
            best = fit._climbed(tolerance)
            left = best.log_posterior - fit.posterior.log_posterior
            before, after = fit.around.states, best.states
            moves = (after.centre - before.centre) ** 2 / (after.spread.diagonal(0, 1, 2) + EXACT)
            moved = np.sqrt(np.minimum(moves, 1).mean()) * (best.account.bent and not fit.grid)
            # Lines that swing to and fro are drawn part of the way.
            share = 1.0 if fit.grid else max(share / 2, 0.25) if moved > last else share
            states = States(*(a + share * (b - a) for a, b in zip(before, after, strict=True)))
            fit, last = (
                fit.about(states, best.account, left + moved**2 / SETTLED**2 * FINISHED),
                moved,
            )
            if fit.left < tolerance:
                break
        return fit

    def about(self, states: States, account: Account, left: float = np.inf) -> "Fit":
        around, grid = replace(self.around, priors=account.priors, states=states), None
        alone = len(account.priors[0].line.mean) == 1
        if alone and (self.grid or around.varies or _curved(states, account)):
            grid = Grid.for_account(around, account)
            # A grid that can get no finer stays, or each new one would shift the peak a little.
            if self.grid and len(self.grid.points) == len(grid.points) == MOST_POINTS:
                grid = replace(self.grid, around=around)
        grid = grid if grid and grid.resolves(account.sensor[0]) else None
        return Fit(
            around, account, self.free, grid, left if bool(grid) == bool(self.grid) else np.inf
        )

    def _climbed(self, tolerance: float) -> Linearised | OnGrid:
        """Some steps of BFGS, from the rough information."""
        best, block = self.posterior, np.ix_(self.fitted, self.fitted)
        inverse = np.zeros(best.information.shape)
        inverse[block] = np.linalg.inv(best.information[block])
        for taken in range(MOST_STEPS):
            last, best = best, self._along(best, inverse @ best.gradient)
            if best is last or (taken and best.log_posterior < last.log_posterior + tolerance / 4):
                break
            step = best.account.parameters - last.account.parameters
            fall = last.gradient - best.gradient
            if step @ fall > 0:
                aim = step / (step @ fall)
                turned = inverse - np.outer(inverse @ fall, aim)
                inverse = turned - np.outer(aim, fall @ turned) + np.outer(aim, step)
        return best

    def _along(self, start: Linearised | OnGrid, step: Array) -> Linearised | OnGrid:
        longest = np.abs(step[start.account.weight_count :]).max()
        step = step * LONGEST_STEP / max(longest, LONGEST_STEP)
        for _ in range(8):
            slope, gain = start.gradient @ step, -np.inf
            with suppress(np.linalg.LinAlgError):  # The correlations have left their range.
                trial = (self.grid or self.around).at(start.account.moved(step))
                gain = trial.log_posterior - start.log_posterior
            if gain > slope / 5:
                return trial
            step = step * np.clip(slope / (2 * (slope - gain) + EXACT), 0.15, 0.6)
        return start

    def reshaped(self, kernel: str = "auto", lines: list[Line] | None = None) -> "Fit":
        """With the priors that the evidence now favours."""
        account, shapes = self.account, []
        rows = self.around.linked > 0
        for i, prior in enumerate(account.priors):
            line = lines[i] if lines else prior.line
            options = Shapes(i, self.posterior, self.around.states, line)
            if kernel == "linear":
                shapes.append(options.shape(None))
                continue
            known = np.hstack([self.filtered.centre, self.readings.inputs])
            search = proposals(known[rows], self.readings.values[rows, i], line)
            starts = [prior.bend] if prior.bend else []
            if not starts or len(line.mean) > 1:
                starts.append(proposed_bend(search, i, account.width, kernel))
            shapes.append(options.best(search, starts, kernel != "auto"))
        priors, weights = [s.prior for s in shapes], [s.weights for s in shapes]
        # The new shape may not need the grid.
        account = Account.of(priors, weights, account.noises, account.lags)
        return replace(self, grid=None).about(self.posterior.states, account)


def _curved(states: States, account: Account) -> bool:
    """Whether a one-state map strays from its lines, about which it varies by (f'' P)² / 2."""
    if not account.bent:
        return False
    reach = np.sqrt(3 * states.spread[:, 0])
    low, middle, high = (account.mean(states.centre + side * reach) for side in (-1, 0, 1))
    return bool(np.mean((low - 2 * middle + high) ** 2) / 18 > CURVED**2 * account.process[0])
