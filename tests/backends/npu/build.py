"""What the test project's build.sh runs: builds one operator for the emulator, where the package looks for it."""

import shutil
import sys
from pathlib import Path

from ascend_precision.backends.cpu.backend import open_runtime
from ascend_precision.backends.cpu.build.builder import Builder
from ascend_precision.core.chips import find_chip
from ascend_precision.core.errors import NotChecked
from ascend_precision.core.progress import Progress
from ascend_precision.projects.project import Project

with open_runtime(Progress()) as runtime:
    builder = Builder(runtime, [Project(Path.cwd(), "Ascend910B").operator(sys.argv[1])], find_chip("910B"))
    try:
        libraries = builder.build(builder.sources)
    except NotChecked as error:
        sys.exit(str(error))
folder = Path("python/example_ops/example_ops/lib")
folder.mkdir(exist_ok=True)
shutil.copyfile(libraries.kernels, folder / "libexample_kernels.so")
shutil.copyfile(libraries.host, folder / "libexample_ops.so")
