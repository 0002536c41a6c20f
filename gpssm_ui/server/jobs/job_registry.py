"""The job registry: which jobs exist, who runs each and who waits for it, across all processes.

A client holds a ticket, which polling renews. A runner holds a lease, which its heartbeat renews.
Both lapse, so a closed tab or a killed process leaves nothing behind. Every change is one atomic
edit of one record, so joining, leaving and stopping cannot overtake each other.
"""

import pickle
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, TypeVar

from gpssm_ui.errors import StoreError
from gpssm_ui.server.backends.base import Record, seal, unseal
from gpssm_ui.server.backends.choice import record_store
from gpssm_ui.server.cache.shared import code_version

T = TypeVar("T")

QUEUE_LIMIT = 32
LEASE_SECONDS = 6.0
# Long enough for a background tab, whose timers the browser slows down.
TICKET_SECONDS = 15.0
# A job outlives its last ticket by this much, since the next view often needs the same stages.
GRACE_SECONDS = 1.0

QUEUE_FULL = "The server's queue is full. Try again in a moment."


@dataclass
class Job:
    # Tells this attempt from earlier ones at the same job.
    run: str
    created: float
    lease_until: float
    wanted_until: float = 0.0
    tickets: dict[str, float] = field(default_factory=dict)
    state: Literal["queued", "running", "done", "failed"] = "queued"
    activity: str = "Waiting for a worker"
    fraction: float | None = None
    # Why a failed job has no answer.
    problem: str = ""

    def is_active(self, now: float) -> bool:
        return self.state in ("queued", "running") and now < self.lease_until


Jobs = dict[str, Job]


class JobRegistry:
    """Every method raises StoreError if the record cannot be reached."""

    def __init__(self, record: Record) -> None:
        self._record = record

    def read(self) -> tuple[Jobs, float]:
        """The jobs by name, and the time by the job registry's clock."""
        sealed, now = self._record.read()
        return _wanted_jobs(sealed, now), now

    def join(self, name: str, ticket: str, seconds: float = TICKET_SECONDS) -> str | None:
        """Wait for a job. Returns a new run if the caller is the one who must start it."""

        def edit(jobs: Jobs, now: float) -> str | StoreError | None:
            job, run = jobs.get(name), None
            if job is None or not (job.is_active(now) or job.state == "done"):
                if _is_full(jobs, now):
                    return StoreError(QUEUE_FULL)
                run, waiting = secrets.token_hex(8), job.tickets if job else {}
                job = jobs[name] = Job(run, now, now + LEASE_SECONDS, tickets=waiting)
            job.wanted_until = job.tickets[ticket] = now + seconds
            return run

        outcome = self._change(edit)
        if isinstance(outcome, StoreError):
            raise outcome
        return outcome

    def renew(self, name: str, ticket: str) -> None:
        def edit(jobs: Jobs, now: float) -> None:
            if (job := jobs.get(name)) and ticket in job.tickets:
                job.wanted_until = job.tickets[ticket] = now + TICKET_SECONDS

        self._change(edit)

    def leave(self, name: str, ticket: str) -> None:
        def edit(jobs: Jobs, now: float) -> None:
            if (job := jobs.get(name)) and job.tickets.pop(ticket, None):
                job.wanted_until = max(job.tickets.values(), default=now + GRACE_SECONDS)

        self._change(edit)

    def report(self, name: str, run: str, activity: str, fraction: float | None) -> bool:
        """A runner's heartbeat. False means that nobody wants this run any more."""
        return self._update(name, run, state="running", activity=activity, fraction=fraction)

    def finish(self, name: str, run: str, problem: str = "") -> None:
        self._update(name, run, state="failed" if problem else "done", problem=problem)

    def discard(self, name: str, run: str) -> None:
        def edit(jobs: Jobs, now: float) -> None:
            if name in jobs and jobs[name].run == run:
                del jobs[name]

        self._change(edit)

    def count_active(self) -> int:
        """By a write, so that a health check finds a store that can only be read."""
        return self._change(lambda jobs, now: sum(job.is_active(now) for job in jobs.values()))

    def _update(self, name: str, run: str, **values: object) -> bool:
        def edit(jobs: Jobs, now: float) -> bool:
            job = jobs.get(name)
            if job is None or job.run != run or job.state in ("done", "failed"):
                return False
            vars(job).update(values, lease_until=now + LEASE_SECONDS)
            return True

        return self._change(edit)

    def _change(self, edit: Callable[[Jobs, float], T]) -> T:
        outcomes = []

        def rewrite(sealed: bytes | None, now: float) -> bytes:
            jobs = _wanted_jobs(sealed, now)
            outcomes.append(edit(jobs, now))
            return seal("jobs", pickle.dumps(jobs))

        self._record.change(rewrite)
        return outcomes[-1]


def _is_full(jobs: Jobs, now: float) -> bool:
    """Jobs in their last second of grace take nobody's place, but they are bounded too."""
    active = [job for job in jobs.values() if job.is_active(now)]
    return sum(bool(job.tickets) for job in active) >= QUEUE_LIMIT or len(active) >= 2 * QUEUE_LIMIT


def _wanted_jobs(sealed: bytes | None, now: float) -> Jobs:
    try:
        jobs: Jobs = unseal("jobs", sealed)
    except KeyError:
        return {}
    for job in jobs.values():
        job.tickets = {ticket: until for ticket, until in job.tickets.items() if now < until}
    return {name: job for name, job in jobs.items() if now < job.wanted_until}


@cache
def job_registry() -> JobRegistry:
    return JobRegistry(record_store(f"jobs:{code_version()}"))
