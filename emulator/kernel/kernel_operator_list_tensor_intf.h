// kernel_operator.h has this already; kernels may still name the header.
#pragma once

#include "basic/tensor_list.h"
