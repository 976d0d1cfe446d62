"""Health and totals as Prometheus metrics. An unknown value is omitted, not reported as 0."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from shared.config.workers import WORKERS, groups_of_worker
from shared.views.health import Health
from shared.views.totals import Totals

MAX_SOURCES = 50  # Senders name them, so nothing else limits their number.

_GROUPS = {group for name in WORKERS for group in groups_of_worker(name)}
_PROBLEM_KINDS = (
    "redis",
    "workers",
    "worker",
    "replica",
    "dead-letters",
    "feed",
    "model",
    "source",
    "archive",
    "disk",
)

Samples = Mapping[str, float] | Mapping[tuple[str, str], float] | float


@dataclass(frozen=True)
class Scrape(Collector):
    health: Health
    history: tuple[Totals, int] | None  # With the number of open cards. None during a rebuild.

    def collect(self) -> Iterator[Metric]:
        health = self.health
        kinds = Counter(dict.fromkeys(_PROBLEM_KINDS, 0) if not health.redis_outage else {})
        kinds.update(problem.key.partition(":")[0] for problem in health.problems)
        yield _metric("redis_up", "Whether Redis accepts writes", not health.redis_outage)
        yield _metric("troubles", "Current problems", kinds, "kind")
        if health.disk:
            yield _metric("disk_free_bytes", "Free in the data folder", health.disk.free_bytes)
        if health.redis_outage:
            return
        yield from _worker_metrics(health)
        yield from _daily_metrics(health)
        if self.history:  # A count over a part of history would look like a reset.
            yield from _history_metrics(*self.history)


def _worker_metrics(health: Health) -> Iterator[Metric]:
    replicas = {worker.name: worker.replicas for worker in health.workers}
    ages = {w.name: age for w in health.workers if (age := w.heartbeat_age_seconds) is not None}
    backlogs = {
        (each.group, each.stream): each for each in health.backlogs if each.group in _GROUPS
    }
    waiting = {key: each.waiting for key, each in backlogs.items()}
    oldest = {key: each.oldest_age_seconds or 0 for key, each in backlogs.items()}
    yield _metric("worker_replicas", "Replicas with a heartbeat", replicas, "worker")
    yield _metric("worker_heartbeat_age_seconds", "Since the newest heartbeat", ages, "worker")
    yield _metric("backlog_entries", "Entries not yet done", waiting, "group", "stream")
    yield _metric("backlog_age_seconds", "Age of the oldest entry", oldest, "group", "stream")
    yield _metric("dead_letters", "Neither retried nor dismissed", len(health.dead_letters))


def _daily_metrics(health: Health) -> Iterator[Metric]:
    watched = [source for source in health.sources if source.state != "retired"]
    watched.sort(key=lambda source: (source.state != "quiet", source.name))
    silence = {s.name: (health.at - s.last_heard).total_seconds() for s in watched[:MAX_SOURCES]}
    yield _metric("halted", "Whether the desk is halted", health.halt is not None)
    yield _metric("source_silence_seconds", "Since its last alert", silence, "source")
    if health.spent:
        yield _metric("model_calls_today", "Counted against daily_calls", health.spent.calls)
        yield _metric("model_usd_today", "Counted against daily_usd", health.spent.usd)
    if jobs := health.jobs_spent:
        yield _metric("job_model_calls_today", "Counted against jobs_daily_calls", jobs.calls)
        yield _metric("job_model_usd_today", "Counted against jobs_daily_usd", jobs.usd)


def _history_metrics(totals: Totals, open_cards: int) -> Iterator[Metric]:
    alerts = {(outcome, ""): count for outcome, count in totals.outcomes.items()}
    alerts |= {("rejected", gate): count for gate, count in totals.rejected.items()}
    yield _metric("alerts_total", "Alerts by outcome", alerts, "outcome", "gate")
    yield _metric("decisions_total", "Card and click outcomes", totals.decisions, "decision")
    yield _metric("open_cards", "Neither decided nor expired", open_cards)
    yield _metric("model_calls_total", "Finished model calls", totals.calls, "outcome")
    yield _metric("model_usd_total", "Cost of finished model calls", totals.usd)


def _metric(name: str, help_text: str, samples: Samples, *labels: str) -> Metric:
    family = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    metric = family(f"committee_{name}", help_text, labels=labels)
    if isinstance(samples, Mapping):
        for key, value in samples.items():
            metric.add_metric([key] if isinstance(key, str) else key, value)
    else:
        metric.add_metric([], float(samples))
    return metric
