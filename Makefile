PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
SOURCE_FOLDERS := backends core debugger emulator instrument phases projects
CXX_FILES = $(shell git ls-files '*.h' '*.cpp')
WARNINGS := -Wall -Wextra -Werror -fsyntax-only
# A chip's macros come from its record, read without installing anything.
CHIP_FLAGS = $(shell $(PYTHON) -c 'from core.chips import $(1) as chip; \
	print(*("-D" + macro for macro in chip.macros + chip.vector_macros), \
	f"-DASCEND_EMU_UB_BYTES={chip.ub_bytes} -DASCEND_EMU_ARCH={chip.number}")')
# These are checked together, after the headers that bring them in. The others are checked one by one, for A2.
HEADERS_OF_950 := emulator/kernel/registers/% emulator/kernel/simt/% emulator/kernel/intrinsics/register_% \
	%_950.h $(addprefix emulator/kernel/basic/,atomics.h axis_copies.h either_scalar.h)
TOPS_OF_950 := lib/matmul_intf.h simt/functions.h intrinsics/all.h
INCLUDES := -Iemulator/kernel -Iemulator/host/include
CHECK_ENGINE = $(CXX) -std=c++17 $(WARNINGS) $(INCLUDES)
# Every source but device.cpp, which needs torch.
PLAIN_SOURCES = $(filter-out emulator/host/device.cpp,$(filter emulator/%.cpp,$(CXX_FILES)))

SANITIZERS := -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

.PHONY: demo test test-slow lint lint-engine lint-host lint-python lint-imports docs benchmark faults sanitize aarch64

demo: $(VENV)/installed
	$(BIN)/ascend-precision demo

# The tests start the command hundreds of times, so its bytecode is worth keeping. They fill every core already.
PYTEST := env -u PYTHONDONTWRITEBYTECODE OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist worksteal

test: $(VENV)/installed-dev
	$(PYTEST) -m "not slow"

test-slow: $(VENV)/installed-dev
	$(PYTEST) -m slow

lint: lint-engine lint-host lint-python lint-imports

# import-linter reads folders, so the package is laid out for it as it is installed.
lint-imports: $(VENV)/installed-dev
	rm -rf build/layers && mkdir -p build/layers/ascend_precision
	cp -r $(SOURCE_FOLDERS) debugger/package/__init__.py build/layers/ascend_precision
	rm -r build/layers/ascend_precision/debugger/package
	cd build/layers && $(CURDIR)/$(BIN)/lint-imports --no-cache $(CURDIR)/pyproject.toml

lint-python: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

# It needs no packages, and so can run while they are installed. A folder's sources are one unit, as in the build.
lint-engine:
	for folder in $(sort $(dir $(PLAIN_SOURCES))); do \
		printf '#include "%s"\n' $$folder*.cpp | $(CHECK_ENGINE) -x c++ - || exit 1; done
	printf '%s\n' $(filter-out $(HEADERS_OF_950),$(filter emulator/kernel/%.h,$(CXX_FILES))) | \
		xargs -I FILE $(CHECK_ENGINE) $(call CHIP_FLAGS,A2) -include FILE -x c++ /dev/null
	$(CHECK_ENGINE) -std=c++2a $(call CHIP_FLAGS,A950) $(addprefix -include ,$(TOPS_OF_950)) -x c++ /dev/null

lint-host: $(VENV)/installed-dev
	$(BIN)/clang-format --dry-run -Werror $(CXX_FILES)
	$(CXX) -std=c++20 $(WARNINGS) $(INCLUDES) -Iemulator/host/binding -Iemulator/host/light_torch \
		-Itests/end_to_end/layouts/scene/simpler_setup/incore -isystem "$$($(BIN)/python -c 'import torch; print(torch.__path__[0])')/include" \
		$(addprefix -include ,$(filter emulator/host/%.h,$(CXX_FILES))) emulator/host/device.cpp

docs: $(VENV)/installed
	$(BIN)/python docs/generate_api.py > docs/api.md
	$(BIN)/python docs/generate_options.py
	$(BIN)/python docs/generate_checks.py
	$(BIN)/python docs/generate_catalogue.py

benchmark: $(VENV)/installed
	$(BIN)/python benchmarks/turnaround.py
	$(BIN)/python benchmarks/emulator.py
	$(BIN)/python benchmarks/emulator.py --registers
	$(BIN)/python benchmarks/scalar.py
	$(BIN)/python benchmarks/cube.py
	$(BIN)/python benchmarks/compare.py

faults: $(VENV)/installed
	$(BIN)/python benchmarks/faults/score.py

# Python is not built with the sanitizer, so its library must be loaded first. The engine handles its own crashes.
sanitize: $(VENV)/installed-dev
	ASCEND_PRECISION_ENGINE_FLAGS="$(SANITIZERS)" ASAN_OPTIONS=detect_leaks=0:handle_segv=0:handle_sigfpe=0 \
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --capture=sys tests/emulator

# Needs Debian's g++-aarch64-linux-gnu.
aarch64:
	aarch64-linux-gnu-g++ -std=c++17 -O2 -Wall -Wextra -Werror -fPIC -shared -pthread -Wl,--no-undefined \
		-Iemulator/kernel $(filter emulator/engine/%.cpp,$(CXX_FILES)) -o /dev/null

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet $(PIP_FLAGS) torch==2.13.0 --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet $(PIP_FLAGS) --editable '.[dev]'
	touch $@
