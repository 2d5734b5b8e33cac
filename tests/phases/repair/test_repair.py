"""A round's repair, from the strategies and the search to the proof, on a scripted backend."""

import importlib
import pkgutil

import numpy as np
from ascend_precision.core import trial as trials
from ascend_precision.core.kinds.arithmetic import LOGIC
from ascend_precision.core.kinds.host import WRONG_ARGUMENT
from ascend_precision.core.kinds.tiling import SHORT_COPY, TILE_LENGTH
from ascend_precision.phases.repair import strategies
from ascend_precision.phases.repair.repair import Repairer
from ascend_precision.phases.repair.strategy_trials import registered_strategies
from support.scripted_backend import ELEMENTS, KERNEL, NoSurroundings, ScriptedBackend, failing, hazard_of
from support.small_kernel import files, line_of, situation_of

SOURCES = files(steps="Adds(b, a, gain, n);")
RIGHT = "Muls(b, a, gain, n); DataCopy(yGm[offset], b, n);"
OTHER = "offset = GetBlockIdx() + tile;"


def attempt(script, baseline=None, seconds=20, **options):
    backend = ScriptedBackend(SOURCES, script, **options)
    (results,) = backend.test(backend.sources, [trials.TestRun()])
    situation = situation_of(SOURCES, baseline)
    return Repairer(backend, situation.program, situation.evidence, results, seconds, NoSurroundings()).attempt()


def test_the_registry_names_every_strategy_and_no_other():
    names = [f"{strategies.__name__}.{module.name}" for module in pkgutil.iter_modules(strategies.__path__)]
    modules = [importlib.import_module(name) for name in names]
    assert registered_strategies() == [module.propose for module in modules if hasattr(module, "propose")]


def test_a_mutation_becomes_a_verified_patch_with_its_kind_and_its_alternative():
    repair = attempt(lambda run: run.has(RIGHT) or run.has(OTHER)).repair
    candidate = repair.candidate
    assert repair.proof.verification == "verified"
    assert repair.sources[KERNEL] == files()[KERNEL].encode()
    assert (candidate.kind, candidate.location, candidate.by_trial) == (LOGIC, line_of(SOURCES, "Adds("), True)
    assert str(candidate.message) == "This step is wrong: `Adds(b, a, gain, n)` should be `Muls(b, a, gain, n)`."
    assert str(candidate.change) == "Write `Muls(b, a, gain, n)` for `Adds(b, a, gain, n)`."
    assert [other.location for other in candidate.alternatives] == [line_of(SOURCES, "int64_t offset")]


def test_the_search_goes_on_after_the_proof_refuses_a_mutation():
    def script(run):
        has_other_inputs = run.trial.inputs or (run.test_run and run.test_run.seed)
        return run.has(OTHER) or (run.has(RIGHT) and not has_other_inputs)

    found = attempt(script)
    assert found.repair.candidate.location == line_of(SOURCES, "int64_t offset")
    assert [repair.candidate.location for repair in found.refused] == [line_of(SOURCES, "Adds(")]


def test_a_mutation_that_compiles_only_in_the_shared_build_is_passed_over():
    def compiler(sources):
        return "error: ambiguous" if sources[KERNEL] == files()[KERNEL].encode() else ""

    found = attempt(lambda run: run.has(RIGHT) or run.has(OTHER), compiler=compiler)
    assert found.repair.candidate.location == line_of(SOURCES, "int64_t offset")


def test_a_partial_fix_is_marked_as_one():
    baseline = failing(expected=np.zeros(ELEMENTS))
    repair = attempt(lambda run: run.has(RIGHT) and failing(mismatches=10), baseline, seconds=8).repair
    assert (repair.is_partial_fix, repair.complete, repair.proof.verification) == (True, False, "partial")


def test_strategies_are_tried_however_small_the_budget_and_mutations_are_not():
    facts = {"asked": 25, "copied": 24, "element_bytes": 4}
    baseline = failing(hazard_of(SHORT_COPY, line_of(SOURCES, "DataCopy(yGm"), **facts))
    found = attempt(lambda run: run.has("DataCopyPad(yGm"), baseline, seconds=0.01)
    assert (found.repair.candidate.kind, found.repair.candidate.by_trial) == (TILE_LENGTH, False)
    found = attempt(lambda run: run.has(RIGHT), seconds=0.01)
    assert (found.repair, found.tried, found.is_budget_spent) == (None, 0, True)


def test_no_mutation_hides_a_wrong_call():
    found = attempt(lambda run: run.has(RIGHT), failing(hazard_of(WRONG_ARGUMENT, fatal=True)))
    assert (found.repair, found.tried) == (None, 0)
