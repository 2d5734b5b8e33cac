// An inner header of the vendor's, which kernels often name beside kernel_operator.h.
#pragma once

#include "kernel_operator.h"
