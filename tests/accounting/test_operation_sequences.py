"""Any sequence of operations leaves the ledger in the state of a plain model."""

from decimal import Decimal
from fractions import Fraction
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from ledger import Conflict, Ledger, NotFound
from tests.support.requests import REQUEST

rosters = st.sampled_from(["staff", " STAFF", "patients"])
epsilons = st.sampled_from(["0.1", "0.2", "0.7", "1e-9", "3"])


@pytest.mark.slow
def test_the_ledger_behaves_as_its_model(nowhere, request, tmp_path):
    numbers = count()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            on_server = nowhere.startswith("postgresql")
            self.location = (
                request.getfixturevalue("postgresql").new_database() if on_server else tmp_path / f"{next(numbers)}.db"
            )
            self.ledger = Ledger.create(self.location)
            self.receipts, self.spent, self.keys, self.budgets = [], {}, {}, {}

        def teardown(self):
            self.ledger.close()

        def appended(self, entry):
            self.receipts.append(entry.receipt)
            assert entry.id == len(self.receipts)

        def total(self, roster):
            return sum(epsilon for _, other, epsilon in self.spent.values() if other == roster)

        @rule(
            kind=st.sampled_from(["release", "record"]),
            roster=rosters,
            epsilon=epsilons,
            key=st.sampled_from([None, "a", "b"]),
        )
        def spend(self, kind, roster, epsilon, key):
            def call():
                options = {"roster": roster, "epsilon": epsilon, "key": key}
                if kind == "record":
                    return self.ledger.record(**options)
                return self.ledger.release([1, 2], **REQUEST | options, source_label="pay")

            asked, known = (kind, roster.strip().lower(), Fraction(epsilon)), self.keys.get(key)
            if known and self.spent.get(known.id) != asked:
                with pytest.raises(Conflict):
                    call()
                return
            outcome = call()
            if known:
                assert outcome.replayed and outcome == known
            else:
                self.appended(outcome)
                self.spent[outcome.id] = asked
                self.keys |= {key: outcome} if key else {}
            assert Fraction(outcome.roster_epsilon) == self.total(asked[1])

        @rule(id=st.integers(1, 8))
        def void(self, id):
            if self.spent.get(id, [None])[0] == "record":
                self.appended(self.ledger.void(id, "a slip"))
                del self.spent[id]
            else:
                with pytest.raises((Conflict, NotFound)):
                    self.ledger.void(id, "a slip")

        @rule(roster=rosters, epsilon=epsilons)
        def budget(self, roster, epsilon):
            self.appended(self.ledger.budget(roster, epsilon))
            self.budgets[roster.strip().lower()] = Decimal(epsilon)

        @rule()
        def reopen(self):
            self.ledger.close()
            self.ledger = Ledger(self.location)

        @invariant()
        def agrees(self):
            report = self.ledger.report()
            assert Fraction(report.total_epsilon) == sum(epsilon for *_, epsilon in self.spent.values())
            for each in report.rosters:
                total, budget = self.total(each.roster.lower()), self.budgets.get(each.roster.lower())
                assert (Fraction(each.epsilon), each.budget) == (total, budget)
                assert each.over_budget == (budget is not None and total > Fraction(budget))
            assert self.ledger.verify(self.receipts).ok

    run_state_machine_as_test(Machine, settings=settings(max_examples=15, stateful_step_count=20))
