"""The Gaussian-process state-space model: one GP per state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from gpssm_core.arrays import Array
from gpssm_core.calls import public
from gpssm_core.checks import InputError, one_of, whole_number
from gpssm_core.control.pairs import plant_from_pairs
from gpssm_core.control.plant import Plant
from gpssm_core.draws import FunctionDraws, draw_functions
from gpssm_core.dynamics import GaussianNoise, NoiseLaw, NoisyMap, StateSpace
from gpssm_core.estimation.noise_choice import departures
from gpssm_core.estimation.noise_fit import NoiseFit
from gpssm_core.estimation.pairs import MEANS, PairSearch, straight_mean, too_few
from gpssm_core.estimation.parts import LinearMean, noise_law, parts_of
from gpssm_core.estimation.uncertainty import MapPosterior
from gpssm_core.findings import Finding, sentences
from gpssm_core.gp.fitting import Fit, Fitter
from gpssm_core.gp.posterior import GP
from gpssm_core.hyperparameters import MAX_DEGREE, Hyperparameters, given_per_state, in_data_units
from gpssm_core.kernels import KERNELS, Polynomial, Stationary
from gpssm_core.notes import findings_on, findings_on_estimate
from gpssm_core.shown import Shown
from gpssm_core.training import TrainingSet, training_set


class LinearForm(NamedTuple):
    """mean(x) = slope @ x + intercept, and var_i(x) = [x, 1]ᵀ variance[i] [x, 1] without noise."""

    slope: Array  # (n, n)
    intercept: Array  # (n,)
    variance: Array  # (n, n + 1, n + 1)


@dataclass(frozen=True, eq=False, repr=False)
class GPSSM(TrainingSet, NoisyMap, Shown):
    """x' = f(x) + noise, with a GP for each state of f, learned from pairs of a state and the next.

    `gps` has one GP per state, in standardised coordinates, and None for a lagged copy.
    Their prior mean is `linear`, or else zero.
    `findings` are anything about the fit that a user should know.
    """

    gps: tuple[GP | None, ...]
    noise: NoiseLaw
    findings: tuple[Finding, ...]
    linear: LinearMean | None = None
    # What function draws vary beside the GPs: the noise law; the lengthscales and the linear part.
    noise_posterior: NoiseFit | None = None
    map_posterior: MapPosterior | None = None

    @overload
    @classmethod
    def fit(
        cls, X: ArrayLike, Y: ArrayLike, *args: Any, inputs: None = None, **options: Any
    ) -> "GPSSM": ...

    @overload
    @classmethod
    def fit(
        cls, X: ArrayLike, Y: ArrayLike, *args: Any, inputs: ArrayLike, **options: Any
    ) -> Plant: ...

    @classmethod  # type: ignore[misc]
    @public
    def fit(
        cls,
        X: ArrayLike,
        Y: ArrayLike,
        kernel: str = "se",
        standardize: bool = True,
        *,
        mean: str = "auto",
        noise: str = "auto",
        lengthscale: ArrayLike | None = None,
        signal_sd: ArrayLike | None = None,
        noise_sd: ArrayLike | None = None,
        sigma_0: ArrayLike | None = None,
        degree: int = 3,
        names: Sequence[str] | None = None,
        space: StateSpace | None = None,
        inputs: ArrayLike | None = None,
        input_names: Sequence[str] | None = None,
    ) -> "GPSSM | Plant":
        """Learn from states X and next states Y, (m, n) each, by maximum marginal likelihood.

        A hyperparameter that is given, in the data's units, is fixed: one number or one per state.
        The prior `mean` is constant and the `noise` Gaussian, unless the evidence says otherwise.
        `standardize=False` is the paper's model: zero mean, on the raw coordinates.
        With the `space` of a log's pairs, every result is in the log's own units.
        With `inputs`, (m, p), the result is a `Plant`, and a lengthscale may be given for them too.
        """
        family = KERNELS[one_of("kernel", kernel, KERNELS)]
        degree = whole_number("degree", degree, 1, MAX_DEGREE)
        degree = degree if "degree" in family.parameters else 1
        data = training_set(X, Y, names, standardize, degree, space)
        if standardize and sigma_0 is None and degree == 1 and "sigma_0" in family.parameters:
            # Centring has already fitted the intercept, so the likelihood would call it certain.
            sigma_0 = 1.0
        values = {
            "lengthscale": lengthscale,
            "signal_sd": signal_sd,
            "noise_sd": noise_sd,
            "sigma_0": sigma_0,
        }
        if inputs is not None:
            fit = partial(
                cls.fit,
                kernel=kernel,
                standardize=standardize,
                mean=mean,
                noise=noise,
                degree=degree,
                **values,
            )
            return plant_from_pairs(fit, data, inputs, input_names)
        given = given_per_state(kernel, data, values)
        Z = (data.X - data.x_offset) / data.x_scale
        outputs = (data.Y - data.y_offset) / data.y_scale
        free = issubclass(family, Stationary) and all(value is None for value in values.values())
        mean, noise = _allowed(data, standardize, mean, noise, free, noise_sd is not None)
        linear = straight_mean(data) if mean == "linear" and not free else None
        fitter = Fitter(family, degree, Z, outputs - linear(Z) if linear else outputs)
        fits = {i: fitter.fit(i, given[i]) for i in data.space.random}
        model = replace(cls._assemble(data, fits), linear=linear)
        if not (standardize and fits) or noise_sd is not None:
            return model
        search = PairSearch(data, model.learned, kernel, mean, noise)
        if free and (estimate := search.better()):
            parts = parts_of(data, estimate.finished())
            return cls(**parts, findings=findings_on_estimate(data, estimate))
        found = search.plain_noise.fit
        if found.form.even and found.form.correlation is None:
            sds = np.sqrt([gp.noise_variance for gp in model.learned.values()])
            return replace(
                model, noise_posterior=replace(found, form=replace(found.form, unit=sds))
            )
        law, said = noise_law(data, found.law), findings_on(data, fits, found)
        return replace(model, noise=law, noise_posterior=found, findings=said)

    @classmethod
    @public
    def from_sklearn(cls, regressors: Any, *, names: Sequence[str] | None = None) -> "GPSSM":
        """One fitted `GaussianProcessRegressor` per state, with any kernel, and not refitted.

        The noise variance is `alpha` plus any `WhiteKernel` term.
        """
        from gpssm_core.scikit import read_regressors  # scikit-learn is slow to import

        return cls._assemble(*read_regressors(regressors, names))

    @classmethod
    def _assemble(cls, data: TrainingSet, fits: dict[int, Fit]) -> "GPSSM":
        gps = tuple(fits[i].gp if i in fits else None for i in range(data.space.n_states))
        noise = GaussianNoise(
            np.sqrt([gp.noise_variance if gp else 0 for gp in gps]) * data.y_scale
        )
        return cls(**vars(data), gps=gps, noise=noise, findings=findings_on(data, fits))

    def __repr__(self) -> str:
        return f"GPSSM({len(self.X):,} pairs of {', '.join(self.names)})"

    @property
    def notes(self) -> tuple[str, ...]:
        return sentences(self.findings)

    @property
    def shifts(self) -> Mapping[int, int]:
        """`{i: j}` where the next state i is a copy of the current state j."""
        return self.space.lags

    @cached_property
    def learned(self) -> dict[int, GP]:
        """The GP of each state that is not a lagged copy."""
        return {i: gp for i, gp in enumerate(self.gps) if gp is not None}

    @property
    def growth(self) -> int | None:
        """That of the prior mean or the fastest-growing kernel. Lagged copies do not count."""
        powers = [gp.kernel.growth for gp in self.learned.values()]
        powers.append(int(self.linear is not None and self.linear.slope.any()))
        return None if None in powers else max(filter(None, powers), default=0)

    @property
    def log_marginal_likelihood(self) -> Array:
        """(n,), as a density in the data's units. Zero for a lagged copy."""
        values = np.zeros(len(self.gps))
        for i, gp in self.learned.items():
            values[i] = gp.log_marginal_likelihood - len(self.Y) * np.log(self.y_scale[i])
        return values

    @property
    def hyperparameters(self) -> tuple[Hyperparameters, ...]:
        """One dict per state, in the data's units. Empty for a lagged copy."""
        return tuple(
            in_data_units(gp, self.x_scale, scale)
            for gp, scale in zip(self.gps, self.y_scale, strict=True)
        )

    @cached_property
    def far_slope(self) -> Array | None:
        """The slope of the prior mean in model coordinates, (n, n), with the lags' rows.

        None unless the rest of the map is bounded.
        """
        if any(gp.kernel.growth != 0 for gp in self.learned.values()):
            return None
        n = len(self.gps)
        return self.slope_from_standard(self.linear.slope if self.linear else np.zeros((n, n)))

    def next_states(self, x: Array, outputs: Array) -> Array:
        """f at states x, from the GPs' outputs there: with the prior mean, and the lags."""
        if self.linear is not None:
            outputs = outputs + self.linear(self.standardized(x))
        return self.from_standard(x, outputs)

    def moments_at(self, x: Array) -> tuple[Array, Array]:
        inputs = self.standardized(x)
        mean, variance = np.zeros(x.shape, order="F"), np.zeros(x.shape, order="F")
        for i, gp in self.learned.items():
            mean[:, i], variance[:, i] = gp.predict(inputs)
        return self.next_states(x, mean), variance * self.y_scale**2

    def mean_at(self, x: Array) -> Array:
        inputs, mean = self.standardized(x), np.zeros(x.shape)
        for i, gp in self.learned.items():
            mean[:, i] = gp.mean(inputs)
        return self.next_states(x, mean)

    def slope_at(self, x: Array) -> Array:
        inputs, slopes = self.standardized(x), np.zeros((*x.shape, x.shape[1]))
        for i, gp in self.learned.items():
            slopes[:, i] = gp.gradient(inputs)
        return self.slope_from_standard(slopes + self.linear.slope if self.linear else slopes)

    def draw_noise(self, rng: np.random.Generator, parameters: Array | None) -> NoiseLaw:
        """A noise law from the posterior. One that was given, or switched off, stays."""
        if self.noise_posterior is None or not self.noise.sd.any():
            return self.noise
        return noise_law(self, self.noise_posterior.draw(rng, parameters))

    @public
    def draw_functions(self, count: int, seed: int = 0) -> FunctionDraws:
        """`count` maps from the posterior, each of which can be evaluated anywhere."""
        return draw_functions(self, count, seed)

    def linear_form(self) -> LinearForm:
        """The affine mean and quadratic variance of a straight model, in model coordinates."""
        n = len(self.gps)
        variance = np.zeros((n, n + 1, n + 1))
        for i, gp in self.learned.items():
            kernel = gp.kernel
            if gp.flat:
                variance[i, n, n] = kernel.diagonal(gp.basis)[0] * self.y_scale[i] ** 2
                continue
            if not isinstance(kernel, Polynomial) or kernel.degree != 1:
                raise InputError(
                    f"The kernel of {self.space.names[i]!r} is not linear, so the model has "
                    "no linear form. Fit it with kernel='linear'."
                )
            # The kernel is features(a) @ features(b), with features(x) = to_features @ [x, 1].
            to_features = np.diag(np.append(1 / self.x_scale, kernel.sigma_0))
            to_features[:n, n] = -self.x_offset / self.x_scale
            basis = np.column_stack([gp.basis, np.full(len(gp.basis), kernel.sigma_0)])
            explained = kernel.signal_sd * gp.whitening @ basis
            covariance = np.eye(n + 1) - explained.T @ explained
            size = (kernel.signal_sd * self.y_scale[i]) ** 2
            variance[i] = size * to_features.T @ covariance @ to_features
        slope = self.slope_at(self.x_offset[None])[0]
        intercept = self.mean_at(self.x_offset[None])[0] - slope @ self.x_offset
        return LinearForm(slope, intercept, variance)


def _allowed(
    data: TrainingSet, standardize: bool, mean: str, noise: str, free: bool, noise_given: bool
) -> tuple[str, str]:
    """`mean` and `noise`, checked. "auto" gives way to whatever else is fixed, and to few pairs."""
    mean, asked = one_of("mean", mean, MEANS), noise != "auto" and departures(noise)
    if not standardize and (asked or mean == "linear"):
        raise InputError(
            "standardize=False is the paper's model, with zero mean and Gaussian noise. "
            "Leave out mean and noise, or standardise."
        )
    if asked and noise_given:
        raise InputError(
            f"noise is {noise!r}, but a given noise sd makes it Gaussian. Give only one."
        )
    few = too_few(len(data.X), len(data.space.random))
    mean = "constant" if mean == "auto" and (few or not free) else mean
    return mean, "gaussian" if noise == "auto" and few else noise
