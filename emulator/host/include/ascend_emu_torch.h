// The precompiled header of every host file.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <iostream>

#include "ascend_emu/value.h"
