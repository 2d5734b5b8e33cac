"""The engine's JSON becomes a launch, with sites, kinds and pipes as objects."""

from ascend_precision.backends.cpu.reports import read_launch
from ascend_precision.core.kinds.host import DIRECT_LAUNCH
from ascend_precision.core.kinds.memory import UB_FAULT
from ascend_precision.core.kinds.ordering import CORE_HANG, PIPE_RACE
from ascend_precision.core.pipes import Pipe


def hazard(kind, site=0, other_site=-1, **facts):
    return {
        "kind": kind,
        "site": site,
        "other_site": other_site,
        "core": 3,
        "tile": 5,
        "occurrences": 2,
        "facts": facts,
    }


def report(**fields):
    return {
        "kernel": "add@half",
        "library": "",
        "blocks": 8,
        "threads": 1,
        "storing_cores": 8,
        "stored_bytes": 64,
        "auto_sync": True,
        "cubes": 0,
        "lanes": 1,
        "uncertain_tiling": False,
        "has_atomics": False,
        "fault": "",
        "log": "",
        "sites": [{"key": 10, "offsets": [1]}, {"key": 20, "offsets": [2, 3]}],
        "arguments": [],
        "hazards": [],
        "losses": [],
        "instructions": [],
        "buffers": [],
        "written": [],
        "timeline": [],
        "stores_again": False,
    } | fields


def test_only_the_hazard_that_stopped_the_kernel_is_fatal():
    launch = read_launch(report(fault="ub-fault", hazards=[hazard("pipe-race"), hazard("ub-fault")]))
    assert [(each.kind, each.fatal) for each in launch.hazards] == [(PIPE_RACE, False), (UB_FAULT, True)]


def test_the_numbers_of_sites_become_the_launchs_own_sites():
    hazards = [hazard("pipe-race", 1, 0, buffer=-1), hazard("core-hang", waits=[{"site": 1}])]
    launch = read_launch(report(hazards=hazards))
    race, hang = launch.hazards
    assert (race.site, race.other, race.facts["buffer"]) == (launch.sites[1], launch.sites[0], None)
    assert (hang.kind, hang.other, hang.facts["waits"]) == (CORE_HANG, None, [{"site": launch.sites[1]}])


def test_a_read_of_poison_is_no_hazard():
    launch = read_launch(report(hazards=[hazard("poison-read")]))
    assert (launch.reads_poison, launch.hazards) == (True, [])
    assert not read_launch(report()).reads_poison


def test_an_instruction_has_its_pipe_and_buffers():
    use = {"site": 0, "api": "Add", "pipe": "V", "dtype": "float16", "executions": 4, "approximated": False}
    launch = read_launch(report(instructions=[use | {"buffers": [1, -1, -1]}]))
    assert launch.instructions[0].pipe is Pipe.V
    assert launch.instructions[0].buffers == (launch.sites[1], None, None)


def test_no_trace_is_not_an_empty_trace():
    assert read_launch(report()).transfers is None
    assert read_launch(report(transfers=[])).transfers == []


def test_a_mistake_in_host_code_is_reported_once_for_each_line():
    notes = [{"kind": "direct-launch", "facts": {"file": "host.cpp", "line": line}} for line in (7, 7, 9)]
    launch = read_launch({"host_hazards": notes})
    assert [(each.kind, each.facts["line"]) for each in launch.hazards] == [(DIRECT_LAUNCH, 7), (DIRECT_LAUNCH, 9)]
