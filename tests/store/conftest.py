from tests.lab.fixtures import admin, store, team

__all__ = ["admin", "store", "team"]
