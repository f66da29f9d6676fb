from tests.store.conftest import private, real_store

__all__ = ["private", "real_store"]
