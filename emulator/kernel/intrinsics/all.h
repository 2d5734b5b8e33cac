// The compiler's own functions. The build includes this for a kernel that names any; see
// backends/cpu/build/intrinsics.py.
#pragma once

#include "control.h"
#include "copies.h"
#include "cube.h"
#include "sorting.h"
#if ASCEND_EMU_950
#include "register_arithmetic.h"
#include "register_transfers.h"
#else
#include "conversions.h"
#include "vector.h"
#endif
