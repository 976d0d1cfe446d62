"""The `jobs` stream: long-running work, such as a briefing or a research run."""

from typing import Any, Literal

from shared.events.base import Event

Stage = Literal["started", "done", "failed"]


def job_trail(job_id: str) -> str:
    """The trail of one job: its request, any answers that it records, and its end."""
    return f"@job/{job_id}"


def finished_trail(kind: str) -> str:
    """The trail of the finished jobs of one kind."""
    return f"@jobs/{kind}"


class JobEvent(Event, frozen=True, kw_only=True):
    stream = "jobs"

    job_id: str
    kind: str  # Such as briefing.

    @property
    def subject(self) -> str:
        return job_trail(self.job_id)


class JobRequested(JobEvent, frozen=True, kw_only=True, tag="job.requested.v1"):
    """A user or a timer requested a job."""

    arguments: dict[str, Any] = {}


class JobProgressed(JobEvent, frozen=True, kw_only=True, tag="job.progressed.v1"):
    """One part of a job began or ended."""

    part: str  # Such as an agent in a round. No other part of the job has that name.
    stage: Stage
    note: str = ""

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, f"@progress/{self.job_id}/{self.part}/{self.stage}")


class JobFinished(JobEvent, frozen=True, kw_only=True, tag="job.finished.v1"):
    """A job was done, or failed."""

    summary: str  # In plain text, fit for a notice.
    result: dict[str, Any] = {}  # In a shape that its kind defines.
    failure: str | None = None  # What could not be done.
    file: str | None = None  # Its report, within the data folder.

    @property
    def trails(self) -> tuple[str, ...]:
        return (self.subject, finished_trail(self.kind))
