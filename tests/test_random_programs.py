import numpy as np
import pytest
from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

import arrayns as xp
import programs
from arrayns._array import bounded, keys, storage
from arrayns._engine import schedule
from helpers import same

randoms = st.randoms(use_true_random=True)


class BesideNumPy(RuleBasedStateMachine):
    """Arrays are compared only by a rule and at the end, so that work stays pending in between."""

    def __init__(self):
        super().__init__()
        self.twins = programs.Twins()

    @initialize(rng=randoms, computed=st.booleans())
    def first_array(self, rng, computed):
        self.twins.add(programs.random_array(rng, large=0.3), computed)

    @rule(rng=randoms, computed=st.booleans())
    def new_array(self, rng, computed):
        self.twins.add(programs.random_array(rng), computed)

    @rule(rng=randoms, kinds=st.lists(st.sampled_from(programs.KINDS), min_size=1, max_size=4))
    def instructions(self, rng, kinds):
        for kind in kinds:
            self.twins.step(rng, kind)

    @rule(rng=randoms)
    def write(self, rng):
        self.twins.step(rng, "write")

    @rule(rng=randoms)
    def read(self, rng):
        self.twins.read(rng)

    @rule(rng=randoms)
    def export(self, rng):
        self.twins.export(rng)

    @rule()
    def compare_every_array(self):
        self.twins.check()

    def teardown(self):
        note("\n".join(self.twins.lines))
        self.twins.check()


BesideNumPy.TestCase.settings = settings(max_examples=40, stateful_step_count=20)
TestBesideNumPy = BesideNumPy.TestCase


@pytest.mark.parametrize("batch", range(4))
def test_random_programs_give_numpys_results(batch):
    for seed in range(40 * batch, 40 * batch + 40):
        programs.check_plain(seed, large=0.3)


@pytest.mark.parametrize("batch", range(4))
def test_random_programs_give_numpys_results_when_compiled(batch):
    for seed in range(20 * batch, 20 * batch + 20):
        programs.check_jitted(seed)


def ignore_other_readers(patch):
    patch.setattr(schedule, "_is_dead_after", lambda node, inside: node.buffer.owned)


def copy_instead_of_viewing(patch):
    patch.setattr(keys, "view_of", lambda *args: storage.view_of(*args).copy())


def show_padding(patch):
    patch.setattr(bounded, "valid_rows", lambda e: xp.ones(e.capacity, dtype=xp.bool)._node)


@pytest.mark.parametrize("sabotage", [ignore_other_readers, copy_instead_of_viewing, show_padding])
def test_random_programs_notice_a_broken_engine(sabotage, monkeypatch):
    sabotage(monkeypatch)
    with pytest.raises((AssertionError, RuntimeError, ValueError)):
        for seed in range(600):
            programs.check_plain(seed, large=0.3)


def test_a_spent_memory_budget_changes_no_result(monkeypatch):
    monkeypatch.setattr(schedule, "PINNED_BUDGET", 0)
    data = np.arange(200_000) % 1000
    x = xp.asarray(data)
    same(xp.unique_counts(x[x > 2]).counts, np.unique_counts(data[data > 2]).counts)
    for seed in range(20):
        programs.check_plain(seed, large=0.8)
