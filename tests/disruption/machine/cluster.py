from tests.support.memory import LaggingView as Caches

__all__ = ["Caches"]
