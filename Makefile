PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
CXX_FILES = $(shell git ls-files '*.h' '*.cpp')
WARNINGS := -Wall -Wextra -Werror -fsyntax-only
CPU := backends/cpu

.PHONY: demo test lint benchmark

demo: $(VENV)/installed
	$(BIN)/ascend-precision demo

test: $(VENV)/installed-dev
	$(BIN)/pytest -n auto

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python
	$(BIN)/clang-format --dry-run -Werror $(CXX_FILES)
	printf '%s\n' $(filter $(CPU)/engine/%.cpp $(CPU)/include/%.h,$(CXX_FILES)) | xargs -P 2 -I FILE \
		$(CXX) -std=c++17 $(WARNINGS) -I$(CPU)/include -include FILE -x c++ /dev/null
	$(CXX) -std=c++20 $(WARNINGS) -I$(CPU)/include -I$(CPU)/host -I$(CPU)/host_light \
		-isystem "$$($(BIN)/python -c 'import torch; print(torch.__path__[0])')/include" \
		$(addprefix -include ,$(filter $(CPU)/host%.h,$(CXX_FILES))) $(CPU)/device.cpp

benchmark: $(VENV)/installed
	$(BIN)/python benchmarks/turnaround.py

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0 --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
