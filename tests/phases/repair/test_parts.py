"""Patches of several parts: those that pass only together are found, and those that are not needed are dropped."""

from ascend_precision.core import trial as trials
from ascend_precision.core.kinds.ordering import PIPE_RACE
from ascend_precision.core.kinds.tiling import SHORT_COPY
from ascend_precision.phases.repair.proof.proof import PatchStep
from ascend_precision.phases.repair.repair import Repairer
from support.scripted_backend import (
    ELEMENTS,
    KERNEL,
    NoSurroundings,
    ScriptedBackend,
    case_of,
    failing,
    hazard_of,
    passing,
    program_of,
)
from support.small_kernel import files, line_of, situation_of

RIGHT = "Muls(b, a, gain, n);"
TWICE = files(steps="if (n > 8) {\nAdds(b, a, gain, n);\n} else {\nAdds(b, a, gain, n);\n}")


def repair_of(sources, script, baseline=None, original=None, seconds=8, case=None):
    """With `original`, the sources are those after an earlier round."""
    backend = ScriptedBackend(original or sources, script, cases=[case or case_of()])
    situation = situation_of(sources, baseline, case)
    (results,) = backend.test(situation.program.sources, [trials.TestRun()])
    earlier = [PatchStep(case_of(), program_of(original), failing())] if original else []
    repairer = Repairer(backend, situation.program, situation.evidence, results, seconds, NoSurroundings(), earlier)
    return repairer.attempt().repair


def text_of(repair):
    return repair.sources[KERNEL].decode()


def in_both_branches(run):
    return run.has(f"if (n > 8) {{ {RIGHT} }} else {{ {RIGHT} }}")


def test_a_mistake_that_is_made_twice_is_mended_twice():
    repair = repair_of(TWICE, in_both_branches)
    assert (repair.proof.verification, text_of(repair)) == ("verified", TWICE[KERNEL].replace("Adds", "Muls"))
    assert len({part.location for part in repair.candidate.parts}) == 2


def test_no_pair_is_tried_without_a_reference():
    assert repair_of(TWICE, in_both_branches, case=case_of(no_reference="none")) is None


def test_no_pair_is_tried_once_the_proof_has_refused_an_edit():
    def script(run):
        return in_both_branches(run) or (run.has("gain = -scale;") and not run.trial.inputs)

    repair = repair_of(TWICE, script, seconds=30)
    assert (repair.proof.verification, repair.candidate.parts) == ("partial", ())


def test_a_repair_is_repeated_in_a_branch_that_only_the_proof_reaches():
    def script(run):
        variation = run.trial.inputs.variation
        is_other_branch = variation and variation.shapes and variation.shapes[0][0] < 16
        return in_both_branches(run) if is_other_branch else run.has(f"if (n > 8) {{ {RIGHT} }}")

    repair = repair_of(TWICE, script)
    assert (repair.proof.verification, repair.proof.doubts, "Adds" in text_of(repair)) == ("verified", [], False)


def test_a_second_mistake_is_found_from_the_first_that_brings_the_values_nearer():
    def script(run):
        first, second = run.has(RIGHT), run.has("offset = GetBlockIdx() * tile;")
        return passing() if first and second else failing(error=0.5 if first else 1.0)

    sources = files(steps="Adds(b, a, gain, n);", offset="GetBlockIdx() * total")
    repair = repair_of(sources, script)
    assert (repair.proof.verification, text_of(repair)) == ("verified", files()[KERNEL])


ORIGINAL = files(steps="Adds(b, a, gain, n);", n="tile")
AFTER_ONE_ROUND = files(steps="Adds(b, a, gain, n);", n="tile + 0")


def test_an_earlier_round_that_is_not_needed_is_taken_back():
    repair = repair_of(AFTER_ONE_ROUND, lambda run: run.has(RIGHT), original=ORIGINAL)
    assert (repair.proof.verification, repair.needless_rounds, text_of(repair)) == ("verified", {0}, files()[KERNEL])


def test_an_earlier_round_stays_if_only_the_proof_needs_it():
    def script(run):
        return run.has(RIGHT) and (run.has("tile + 0") or not run.trial.inputs)

    repair = repair_of(AFTER_ONE_ROUND, script, original=ORIGINAL)
    assert (repair.proof.verification, repair.needless_rounds) == ("verified", set())
    assert "tile + 0" in text_of(repair)


def test_an_earlier_round_stays_if_a_hazard_would_come_back():
    def script(run):
        race = [] if run.has("tile + 0") else [hazard_of(PIPE_RACE, **{"from": "V", "to": "MTE3"})]
        return run.has(RIGHT) and passing(*race)

    assert not repair_of(AFTER_ONE_ROUND, script, original=ORIGINAL).needless_rounds


UNUSED_AFTERWARDS = files(locals="float half = scale / 2;", gain="half")


def test_a_variable_that_the_patch_leaves_unused_goes():
    repair = repair_of(UNUSED_AFTERWARDS, lambda run: run.has("gain = scale;"), seconds=20)
    assert (repair.proof.verification, "half" in text_of(repair)) == ("verified", False)
    assert str(repair.candidate.change).endswith("Remove what is then unused.")


def test_it_stays_if_the_proof_fails_without_it():
    def script(run):
        return run.has("gain = scale;") and (run.has("float half") or not run.trial.inputs)

    repair = repair_of(UNUSED_AFTERWARDS, script, seconds=20)
    assert (repair.proof.verification, "float half" in text_of(repair)) == ("verified", True)


def after_padding(mismatches):
    sources = files()
    short = hazard_of(SHORT_COPY, line_of(sources, "DataCopy(yGm"), asked=25, copied=24, element_bytes=4)

    def script(run):
        return failing(mismatches=mismatches) if run.has("DataCopyPad(yGm") else failing(short)

    return repair_of(sources, script, failing(short), seconds=0.01)


def test_a_repair_that_leaves_the_case_as_wrong_as_before_is_only_a_partial_fix():
    useless, helpful = after_padding(ELEMENTS), after_padding(10)
    assert (useless.is_partial_fix, useless.is_as_wrong) == (True, True)
    assert (helpful.is_partial_fix, helpful.is_as_wrong) == (False, False)
