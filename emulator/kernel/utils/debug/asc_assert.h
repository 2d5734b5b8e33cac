// assert, for kernels that include nothing else.
#pragma once

#include "../../basic/debug.h"
