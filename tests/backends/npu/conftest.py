import json
import shlex
import sys
from pathlib import Path

import pytest
from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.boot import BOOT
from ascend_precision.backends.cpu.launcher import setup_text
from ascend_precision.core.chips import Machine, find_chip
from ascend_precision.core.progress import Progress
from ascend_precision.core.trial import Schedule

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def card(tmp_path_factory):
    """The environment of a machine that seems to have an NPU."""
    with open_runtime(Progress()) as runtime:
        setup = setup_text(runtime, Machine(find_chip("910B2"), 10), Schedule())
    path = tmp_path_factory.mktemp("card") / "card.json"
    path.write_text(json.dumps({"setup": setup, "package": str(BOOT / "modules" / "torch_npu")}))
    return {"TEST_CARD": str(path), "PYTHONPATH": str(HERE / "modules")}


@pytest.fixture
def on_card(project, card):
    def report(command, op, *words, **environment):
        script = f"set -e\n{shlex.join([sys.executable, str(HERE / 'build.py'), op])}\n"
        (project.root / "build.sh").write_text(script)
        return project.report(command, op, "--backend", "npu", *words, **card | environment)

    return report
