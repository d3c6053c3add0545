from tests.support.memory import Caches

__all__ = ["Caches"]
