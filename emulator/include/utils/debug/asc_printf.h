// printf, for kernels that include nothing else.
#pragma once

#include "ascend_emu/debug.h"
