// kernel_operator.h has this already; kernels may still name the header.
#pragma once

#include "ascend_emu/tensor_list.h"
