"""The wells that a path may settle in before the event."""

import numpy as np

from gpssm_core.arrays import Array
from gpssm_core.dynamics import Dynamics
from gpssm_core.stability.regions import Event
from gpssm_core.transfer.chain import step_moments
from gpssm_core.transfer.grid import Indices

_MOST_WELLS = 4
# A well's core reaches this share of the way to the next well.
CORE = 0.15


class Wells:
    """The stable points of the mean map that lie before the event, the start's own first."""

    def __init__(
        self, dynamics: Dynamics, start: Array, event: Event, rng: np.random.Generator
    ) -> None:
        low, high = dynamics.region.T
        self.scale = high - low
        x = np.vstack([start, rng.uniform(low, high, (31, len(start)))])
        for _ in range(300):
            x, before = step_moments(dynamics, x, False)[0], x
            if (np.abs(x - before) < 1e-6 * self.scale).all():
                break
        at_rest = (np.abs(x - before) < 1e-4 * self.scale) & (np.abs(x - start) < 100 * self.scale)
        usable = at_rest.all(axis=1) & ~event.happened(x)
        x, home = x[usable], x[0] if usable[0] else start
        centres: list[Array] = []
        for point in sorted(x, key=lambda p: float(np.abs((p - home) / self.scale).sum())):
            if all((np.abs(point - centre) > 0.05 * self.scale).any() for centre in centres):
                centres.append(point)
        self.centres = np.array(centres[:_MOST_WELLS] or [start])
        self.count = len(self.centres)
        # Outside the data the steps are wide, so no stay is long.
        self.may_be_deep = ((self.centres >= low) & (self.centres <= high)).all(axis=1)

    def distances(self, x: Array) -> Array:
        return np.linalg.norm((x[:, None] - self.centres) / self.scale, axis=2)

    def visit(self, x: Array, well: Indices) -> tuple[Indices, Array]:
        """The well that each path last visited, and how far it is on its way to another."""
        if self.count == 1:
            return well, np.zeros(len(x))
        squares, apart = self.distances(x) ** 2, self.distances(self.centres) ** 2
        apart += np.eye(self.count)

        def progress(origin: Indices) -> Array:
            """Along the line to each other well: 0 at the origin, and 1 at that well."""
            own = squares[np.arange(len(x)), origin, None]
            along = 0.5 + (own - squares) / (2 * apart[origin])
            return np.where(np.arange(self.count) == origin[:, None], 0.0, along).max(axis=1)

        nearest = squares.argmin(axis=1)
        well = np.where(progress(nearest) < CORE, nearest, well)
        return well, progress(well)

    def cores(self, x: Array) -> list[Indices]:
        """For each well, the rows of x that are in its core, the nearest first."""
        apart = self.distances(self.centres) + np.diag(np.full(self.count, np.inf))
        return [
            np.argsort(distance)[: max(1, (distance < CORE * nearest).sum())]
            for distance, nearest in zip(self.distances(x).T, apart.min(axis=1), strict=True)
        ]
