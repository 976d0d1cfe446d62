"""Moved to `shared.events.bus_records`."""

from shared.events.bus_records import Backlog, HealthData, Heartbeat

__all__ = ["Backlog", "HealthData", "Heartbeat"]
