// Vector kernels include this out of habit. One that uses the Cube unit is refused by name.
#pragma once

#include "kernel_operator.h"

namespace matmul {}
