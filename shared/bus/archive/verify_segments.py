"""Moved to `shared.bus.archiver`."""

from shared.bus.archiver.verify_segments import faulty_segments

__all__ = ["faulty_segments"]
