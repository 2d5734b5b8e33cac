"""The search's four stages together, on a backend whose answers are scripted."""

import itertools
import re
import time

import numpy as np
import pytest
from ascend_precision.core import trial as trials
from ascend_precision.core.evidence import Evidence
from ascend_precision.core.kinds.ordering import ENDLESS
from ascend_precision.core.kinds.tiling import SHORT_COPY
from ascend_precision.core.messages import say
from ascend_precision.core.signature import Mark
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.search.budget import Budget
from ascend_precision.phases.repair.search.build import BuiltMutation
from ascend_precision.phases.repair.search.propose import plan_builds, propose
from ascend_precision.phases.repair.search.search import MutationSearch
from ascend_precision.phases.repair.search.try_out import TrialRunner
from support.scripted_backend import (
    ELEMENTS,
    HOST,
    KERNEL,
    ScriptedBackend,
    case_of,
    failing,
    hazard_of,
    launch_of,
    passing,
)
from support.small_kernel import files, situation_of

SOURCES = files(steps="Adds(b, a, gain, n);")
RIGHT = "gain = scale; DataCopy(a, xGm[offset], n); Muls(b, a, gain, n); DataCopy(yGm[offset], b, n);"
# Two other edits, in the tiers COMMON and RARE, and one in the host that is VERY_COMMON.
COMMON, RARE, IN_THE_HOST = "offset = GetBlockIdx() + tile;", "n = tile * 2;", "blocks = total / tile;"


class Searching:
    def __init__(self, script, seconds=60, baseline=None, signature=(), **backend):
        self.backend = ScriptedBackend(SOURCES, script, **backend)
        (results,) = self.backend.test(self.backend.sources, [trials.TestRun()])
        situation = situation_of(SOURCES, baseline, self.backend.cases[0], signature=set(signature))
        self.plan = plan_builds(situation, propose(situation))
        self.budget = Budget(seconds)
        self.search = MutationSearch(self.backend, situation, results, self.budget)

    def passing(self):
        yield from self.search.passing(self.plan.likely, later=self.plan.unlikely)
        yield from self.search.passing(self.plan.unlikely)

    def first(self):
        return next(self.passing(), None)

    def writes(self, mutation, text):
        code = b"".join(apply(self.backend.sources, mutation.edits).values()).decode()
        return "".join(text.split()) in "".join(code.split())

    def built_in(self, path):
        return [sources for sources in self.backend.builds if sources[path] != self.backend.sources[path]]


def having(*texts):
    return lambda run: any(map(run.has, texts))


def test_a_common_mistake_is_found_in_one_build():
    searching = Searching(having(RIGHT))
    assert searching.writes(searching.first(), RIGHT)
    assert (len(searching.built_in(KERNEL)), len(searching.built_in(HOST))) == (1, 0)


def test_of_several_that_pass_the_commonest_is_chosen_and_a_close_one_is_its_alternative():
    searching = Searching(having(RIGHT, COMMON, RARE))
    chosen = searching.first()
    assert searching.writes(chosen, RIGHT)
    (alternative,) = searching.search.alternatives(chosen)
    assert searching.writes(alternative, COMMON)


def test_a_rare_fix_waits_for_a_likelier_one_in_a_later_build():
    searching = Searching(having("n = tile * total;", IN_THE_HOST))
    first, second = searching.passing()
    assert searching.writes(first, IN_THE_HOST)
    assert searching.writes(second, "n = tile * total;")


@pytest.mark.parametrize(("signature", "host_builds"), [((), 0), ((Mark.NEVER_WRITTEN,), 1)])
def test_a_longer_copy_that_closes_a_gap_waits_for_the_hosts_build(signature, host_builds):
    searching = Searching(having("n = total;"), signature=signature)
    assert searching.writes(searching.first(), "n = total;")
    assert len(searching.built_in(HOST)) == host_builds


def test_mutations_that_do_not_compile_are_dropped():
    def compiler(sources):
        lines = re.findall(r'#line (\d+) "alternative"\n[^\n]*Maxs', sources[KERNEL].decode())
        return "".join(f"alternative:{line}:1: error: no matching function\n" for line in lines)

    searching = Searching(having(RIGHT), compiler=compiler)
    assert searching.writes(searching.first(), RIGHT)
    assert len(searching.built_in(KERNEL)) == 2
    assert not any(run.has("Maxs") for run in searching.backend.runs)


def test_an_error_that_names_no_mutation_loses_only_that_build():
    def compiler(sources):
        return "ld: undefined symbol" if sources[KERNEL] != SOURCES[KERNEL].encode() else ""

    searching = Searching(having(RIGHT, IN_THE_HOST), compiler=compiler)
    (found,) = searching.passing()
    assert searching.writes(found, IN_THE_HOST)


def test_a_fix_with_a_side_effect_is_a_last_resort():
    searching = Searching(lambda run: run.has(RIGHT) and passing(hazard_of(SHORT_COPY)), seconds=10)
    assert searching.first() is None
    (found,) = searching.search.passing_with_side_effects()
    assert searching.writes(found, RIGHT)


def test_a_mutation_that_leaves_the_work_to_one_core_is_no_fix():
    searching = Searching(lambda run: run.has(RIGHT) and passing(launches=[launch_of(blocks=1)]), seconds=10)
    assert searching.first() is None
    assert not list(searching.search.passing_with_side_effects())


def test_the_test_that_catches_one_mutation_is_tried_on_the_next_without_pytest():
    def script(run):
        return run.has(COMMON) or (run.case.test == "first" and (run.has(RIGHT) or run.has("Maxs(b, a, gain, n)")))

    searching = Searching(script, cases=[case_of("first"), case_of("second")])
    assert searching.writes(searching.first(), COMMON)
    mutated = [run for run in searching.backend.runs if run.test_run and run.test_run.conditions.choice]
    assert len({run.code for run in mutated}) == 2


def test_a_mutation_that_fixes_only_some_tests_is_remembered():
    cases = [case_of("first"), case_of("second")]
    searching = Searching(lambda run: run.case.test == "first" and run.has(RIGHT), seconds=10, cases=cases)
    assert searching.first() is None
    assert searching.writes(searching.search.best_incomplete(), RIGHT)


@pytest.mark.parametrize(("wrong", "is_found"), [(ELEMENTS // 2, True), (ELEMENTS - 10, False)])
def test_a_mutation_that_puts_many_elements_right_is_a_partial_fix(wrong, is_found):
    baseline = failing(expected=np.zeros(ELEMENTS))
    searching = Searching(lambda run: run.has(RIGHT) and failing(mismatches=wrong), seconds=10, baseline=baseline)
    assert searching.first() is None
    found = searching.search.partial_fix()
    assert (found is not None and searching.writes(found, RIGHT)) == is_found


def test_a_larger_budget_tries_more():
    small, large = Searching(having(), seconds=2), Searching(having(), seconds=1000)
    assert (small.first(), large.first()) == (None, None)
    assert (small.budget.is_spent, large.budget.is_spent) == (True, False)
    assert 0 < small.search.tried <= 300
    assert large.search.tried == sum(map(len, large.plan.likely + large.plan.unlikely))


def test_a_large_case_gets_fewer_trials():
    small, large = (Searching(having(), seconds=8, cases=[case_of(shape=(size,))]) for size in (1000, 50_000_000))
    assert (small.first(), large.first()) == (None, None)
    assert 0 < large.search.tried < small.search.tried / 10


@pytest.mark.parametrize("seconds", [2, 60])
def test_a_busy_machine_searches_as_far_as_a_quiet_one(seconds, monkeypatch):
    def search(processor_seconds):
        def script(run):
            return passing(seconds=processor_seconds) if run.has(RARE) else failing(seconds=processor_seconds)

        searching = Searching(script, seconds)
        found = searching.first()
        return found and found.edits, searching.search.tried

    quiet = search(0.004)
    assert bool(quiet[0]) == (seconds == 60)
    hours = itertools.count(step=3600)
    for clock in ("monotonic", "perf_counter", "time", "process_time"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    assert search(0.008) == quiet


def test_trials_that_are_far_slower_than_their_price_end_the_search():
    searching = Searching(lambda run: failing(seconds=5.0))
    assert searching.first() is None
    assert searching.search.tried == 24  # which take the 60 s on two cores


@pytest.mark.parametrize(
    ("original", "limit"),
    [
        (failing(seconds=0.001), 0.2),
        (failing(seconds=2.0), 6.0),
        (failing(hazard_of(ENDLESS, fatal=True, milliseconds=4000), seconds=8.1), 4.0),
    ],
)
def test_a_trials_limit_follows_the_processor_time_of_the_original(original, limit):
    searching = Searching(lambda run: original, seconds=2, baseline=original)
    searching.first()
    assert {run.trial.conditions.seconds for run in searching.backend.runs if run.trial.conditions.choice} == {limit}


@pytest.mark.parametrize("seconds", [0.05, 0.5, 20.0])
def test_slow_trials_keep_to_the_budget_but_for_the_last_few(seconds):
    searching = Searching(lambda run: failing(seconds=seconds), seconds=10)
    assert searching.first() is None
    on_two_cores = searching.search.tried * seconds / 2
    assert 5 <= on_two_cores <= 10 + max(3, seconds)


def test_an_endless_loop_of_the_host_is_not_waited_for_and_a_long_kernel_is():
    def script(run):
        conditions = run.trial.conditions
        cut_short = trials.Outcome("fail", say("no return"), seconds=conditions.call_seconds or 6.0)
        if run.has(IN_THE_HOST):
            return cut_short if conditions.call_seconds and not conditions.forced_blocks else True
        return cut_short if run.has(endless) else False

    endless = "blocks = (total + tile - 1) * tile;"
    searching = Searching(script)
    assert searching.writes(searching.first(), IN_THE_HOST)
    limits = [run.trial.conditions.call_seconds for run in searching.backend.runs if run.has(endless)]
    assert len(limits) == 2 and sum(limits) < 1


def test_building_ahead_changes_neither_what_is_tried_nor_what_is_paid():
    def start_at_once(work):
        result = work()
        return lambda: result

    lazy, eager = Searching(having(RARE), seconds=8), Searching(having(RARE), seconds=8)
    eager.backend.start = start_at_once
    assert len(list(lazy.passing())) == len(list(eager.passing()))
    assert (lazy.search.tried, lazy.budget.left) == (eager.search.tried, eager.budget.left)
    assert len(eager.backend.builds) >= len(lazy.backend.builds) > 2


def test_the_time_that_a_small_stand_in_takes_does_not_limit_a_run_at_full_size():
    whole = Evidence(case_of(shape=(1000 * ELEMENTS,)), failing())
    backend = ScriptedBackend(SOURCES, lambda run: False)
    runner = TrialRunner(backend, Evidence(case_of(), failing(), full_size=whole), [], Budget(60))
    built = BuiltMutation(None, backend.sources, 1)
    list(runner.on_the_case([built]))
    runner.in_detail(built)
    limits = {run.case: run.trial.conditions.seconds for run in backend.runs if run.trial.conditions.choice}
    assert limits == {case_of(): 0.2, whole.case: None}
