"""A cluster in memory, for tests of rules that depend on time, on rare states or on the order of writes."""

from tests.support.memory.api import Memory, MemoryApi
from tests.support.memory.cluster import BEGINNING, LaggingView, Moment, RecordedCluster
from tests.support.memory.workers import Workers

__all__ = ["BEGINNING", "LaggingView", "Memory", "MemoryApi", "Moment", "RecordedCluster", "Workers"]
