#!/usr/bin/env bash
# Builds the library for a device. Needs CANN and torch_npu; ascend-precision runs it only with --backend npu.
set -euo pipefail
cd "$(dirname "$0")"
folder_of() { python3 -c "import os, $1; print(os.path.dirname($1.__file__))"; }
cmake -S . -B build -DSOC_VERSION="${1:-Ascend910B1}" \
    -DTORCH_DIR="$(folder_of torch)" -DTORCH_NPU_DIR="$(folder_of torch_npu)"
cmake --build build -j
