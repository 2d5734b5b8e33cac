"""On a device, the dry run decides which mutations are worth a build."""

from ascend_precision.core import trial as trials
from ascend_precision.core.case import TensorInfo
from ascend_precision.instrument.rewrite.edits import apply
from ascend_precision.phases.repair.search.budget import Budget
from ascend_precision.phases.repair.search.propose import propose
from ascend_precision.phases.repair.search.sieve import SievedSearch
from support.scripted_backend import ScriptedBackend, as_sources, case_of
from support.small_kernel import files, situation_of

PARTS = {"tile": "64", "blocks": "total / tile"}
FAULTY, RIGHT = files(offset="GetBlockIdx()", **PARTS), files(**PARTS)
CASE = case_of(shape=(256,), arguments=(TensorInfo((256,), "float32"), 2.0))


def search(script, seconds):
    """Returns the sources with the mutation that is found, how many were built, and how many were ahead of it."""
    backend = ScriptedBackend(FAULTY, script, cases=[CASE], is_emulated=False)
    (results,) = backend.test(backend.sources, [trials.TestRun()])
    situation = situation_of(FAULTY, case=CASE)
    mutations = [mutation for mutation in propose(situation) if "GetBlockIdx" in mutation.node.text]
    sieve = SievedSearch(backend, situation, results, Budget(seconds))
    found = next(sieve.passing([mutations]), None)
    if found is None:
        return None, sieve.tried, None
    return apply(backend.sources, found.edits), sieve.tried, mutations.index(found)


def test_only_mutations_that_close_the_gaps_are_built():
    sources, built, ahead = search(lambda run: run.has("offset = GetBlockIdx() * tile;"), 1800)
    assert sources == as_sources(RIGHT)
    assert built <= ahead / 2


def test_the_budget_counts_builds():
    assert search(lambda run: False, 20) == (None, 1, None)
