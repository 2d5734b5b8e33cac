"""Proves a patch of an operator whose behaviour, with the patch and without it, is a script.

    proof = proved(patched=lambda run: answer(run, is_right=size_of(run) != 1008))

The operator has one input of 1000 elements. By default it is wrong everywhere without the patch, and right with it.
"""

import zlib

import numpy as np
from ascend_precision.core.case import Variation
from ascend_precision.core.pipes import Pipe
from ascend_precision.core.trace import Buffer, Instruction, Site
from ascend_precision.core.trial import TestRun as Tests
from ascend_precision.core.trial import Trial
from ascend_precision.phases.repair.proof.edit_scope import EditScope
from ascend_precision.phases.repair.proof.proof import PatchStep, prove
from support.scripted_backend import KERNEL, ScriptedBackend, failing, launch_of, passing, program_of

BY_TRIAL = EditScope(is_by_trial=True)
OF_FORMULA = EditScope(is_by_trial=True, changes_formula=True)
SITE = Site(1, ())


def variation_of(run):
    return run.trial.inputs.variation or Variation()


def size_of(run):
    """Returns the number of elements in the call's input."""
    shapes = variation_of(run).shapes or [run.case.inputs[0].shape]
    return shapes[0][0]


def tiled(*hazards, blocks=8, tiles=1, buffer=1024, **fields):
    """Returns a launch in which each block loads so many tiles, into one buffer of so many bytes."""
    load = Instruction(SITE, "DataCopy", Pipe.MTE2, "float32", blocks * tiles, False, ())
    return launch_of(*hazards, blocks=blocks, instructions=[load], buffers=[Buffer(SITE, 0, 1, buffer)], **fields)


def answer(run, is_right=True, launch=None, **fields):
    """Returns the outcome of an operator whose output depends on all its arguments."""
    defaults = {
        "launches": [launch or tiled()],
        "digest": zlib.crc32(repr(variation_of(run)).encode()),
        "inputs": {"x": np.arange(4.0)},
        "parameters": ["x", "gain"][: len(run.case.arguments)],
    }
    return (passing if is_right else failing)(**(defaults | fields))


def always_wrong(run):
    return answer(run, is_right=False)


def proved(patched=answer, unpatched=always_wrong, scope=None, cases=None, constants=""):
    """Returns the proof for the first of the cases. `constants` is code that names numbers."""
    files = {KERNEL: f"{constants} void kernel() {{ faulty(); }}"}
    backend = ScriptedBackend(files, lambda run: patched(run) if run.has("fixed()") else unpatched(run), cases)
    case, sources = backend.cases[0], backend.sources
    (before,) = backend.test(sources, [Tests()])
    (baseline,) = backend.replay(sources, case, [Trial(detail=True)])
    step = PatchStep(case, program_of(files), baseline, scope or EditScope())
    return prove(backend, {KERNEL: sources[KERNEL].replace(b"faulty", b"fixed")}, case, before, [step])


def objection(proof):
    """Returns the name and the detail of the check that refuses a patch, or None."""
    check = proof.objection
    return None if check is None else (check.name, str(check.detail))


def unchecked(proof):
    return [check.name for check in proof.checks if check.passed is None]
