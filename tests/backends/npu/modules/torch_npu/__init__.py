"""A torch_npu for testing the NPU backend: the emulator, behaving as a card does and showing none of its traces.

Pipes run in another legal order after every synchronisation, and a fault comes as an error code when the stream is
synchronised.
"""

import itertools
import json
import os
from pathlib import Path

_card = json.loads(Path(os.environ["TEST_CARD"]).read_text())
os.environ["ASCEND_PRECISION_SETUP"] = _card["setup"]
__path__ = [_card["package"]]
exec(Path(_card["package"], "__init__.py").read_text())

_emulator, _npu = globals().pop("emulator"), globals()["npu"]
_seeds, _fault = itertools.count(1), []


def _synchronize(device=None):
    _fault.extend(report["fault"] for report in _emulator.take_reports() if report["fault"])
    _emulator.configure({"hold": 3, "hold_key": next(_seeds), "overtake": 1, "raise_faults": 0, "echo": 1})
    if _fault:
        code = 507034 if "hang" in _fault[0] else 507035
        raise RuntimeError(f"ACL stream synchronize failed, error code is {code}")


_npu.synchronize = _synchronize
_npu.is_available = lambda: os.environ.get("ASCEND_RT_VISIBLE_DEVICES", "0") in ("0", "1")
_synchronize()
