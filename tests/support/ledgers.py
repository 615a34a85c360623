"""Access to a ledger's store and its clock."""

from datetime import datetime


class Clock:
    def __init__(self, moment):
        self.set(moment)

    def set(self, moment):
        self.now = datetime.fromisoformat(f"{moment}+00:00" if "T" in moment else f"{moment}T12:00+00:00")

    def __call__(self):
        return self.now


def store_of(ledger):
    """For its clock, and for the parts of the product that the Ledger class does not show."""
    return ledger._store
