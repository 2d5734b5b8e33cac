import pickle
import re

import pytest
from ascend_precision.core.kinds import memory, ordering, run
from ascend_precision.core.kinds.kind import HazardKind, Kind, all_hazards, all_kinds, families
from ascend_precision.core.trace import Hazard, Site


@pytest.mark.parametrize(("entry_type", "registry"), [(Kind, all_kinds), (HazardKind, all_hazards)])
def test_a_name_stands_for_one_entry(entry_type, registry):
    entries = [value for module in families() for value in vars(module).values() if isinstance(value, entry_type)]
    assert [entry.name for entry in entries if registry()[entry.name] is not entry] == []
    assert [name for name in registry() if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name)] == []


def test_entries_keep_their_identity_between_processes():
    entries = [*all_kinds().values(), *all_hazards().values()]
    assert all(copy is entry for copy, entry in zip(pickle.loads(pickle.dumps(entries)), entries, strict=True))


def test_every_hazard_leads_to_a_registered_kind():
    assert [hazard for hazard in all_hazards().values() if all_kinds()[hazard.finding.name] is not hazard.finding] == []


@pytest.mark.parametrize(
    ("kind", "effect", "is_error"),
    [
        (ordering.PIPE_RACE, {}, False),
        (ordering.PIPE_RACE, {"changed_elements": 1}, True),
        (memory.GM_READ_OVERRUN, {}, False),
        (memory.GM_WRITE_OVERRUN, {}, True),
        (ordering.WAIT_HANG, {"fatal": True}, True),
        (run.NOT_EMULATED, {"fatal": True}, False),
    ],
)
def test_a_hazard_is_an_error_only_if_it_does_harm(kind, effect, is_error):
    hazard = Hazard(kind, Site(1, ()), other=None, core=0, tile=0, occurrences=1, facts={}, **effect)
    assert hazard.is_error is is_error
