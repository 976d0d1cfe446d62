"""Everything that talks to Redis. Business rules are passed in by its callers."""

from shared.bus.bus import Bus
from shared.bus.consume_loop import consume
from shared.bus.step import Step, Transaction, transact
from shared.bus.worker import ConsumerConfig, Worker

__all__ = ["Bus", "ConsumerConfig", "Step", "Transaction", "Worker", "consume", "transact"]
