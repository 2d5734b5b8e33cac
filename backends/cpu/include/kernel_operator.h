// The AscendC kernel API, lowered to instruction records for the emulator's engine.
#pragma once

#include "ascend_emu/activations.h"
#include "ascend_emu/cast.h"
#include "ascend_emu/compare.h"
#include "ascend_emu/copy.h"
#include "ascend_emu/debug.h"
#include "ascend_emu/elementwise.h"
#include "ascend_emu/fill.h"
#include "ascend_emu/functions.h"
#include "ascend_emu/matrix_reduce.h"
#include "ascend_emu/normalise.h"
#include "ascend_emu/operators.h"
#include "ascend_emu/pipe.h"
#include "ascend_emu/rearrange.h"
#include "ascend_emu/reduce.h"
#include "ascend_emu/sort.h"
#include "ascend_emu/tiling.h"
