// Names of types
// The AscendC kernel API, lowered to instruction records for the emulator's engine.
#pragma once

#include "basic/addressable.h"
#include "basic/cast.h"
#include "basic/compare.h"
#include "basic/copy.h"
#include "basic/custom_pool.h"
#include "basic/debug.h"
#include "basic/elementwise.h"
#include "basic/fill.h"
#include "basic/operators.h"
#include "basic/pipe.h"
#include "basic/rearrange.h"
#include "basic/reduce.h"
#include "basic/slices.h"
#include "basic/sort.h"
#include "basic/std.h"
#include "basic/tensor_list.h"
#include "basic/tiling.h"
#include "cube/fixpipe.h"
#include "cube/image_loads.h"
#include "cube/loads.h"
#include "cube/mmad.h"
#include "cube/nz_copies.h"
#include "cube/other_chips.h"
#include "high_level/activations.h"
#include "high_level/functions.h"
#include "high_level/layouts.h"
#include "high_level/masked_select.h"
#include "high_level/matrix_reduce.h"
#include "high_level/normalise.h"
#include "high_level/quantise.h"
#include "high_level/softmax_parts.h"
#include "high_level/top_k.h"

#if ASCEND_EMU_950
#include "basic/atomics.h"
#include "basic/axis_copies.h"
#include "basic/calls_of_950.h"
#include "basic/control_word.h"
#include "basic/coordinates.h"
#include "cube/fixpipe_950.h"
#include "high_level/of_950.h"
#include "registers/transfers.h"
#endif

// A kernel that does without this header may give these names to types of its own.
using AscendC::int4b_t;
#if ASCEND_EMU_950
using fp8_e4m3fn_t = float8_e4m3_t;
using fp8_e5m2_t = float8_e5m2_t;
using fp8_e8m0_t = float8_e8m0_t;
using fp4x2_e2m1_t = float4_e2m1x2_t;
using fp4x2_e1m2_t = float4_e1m2x2_t;
#endif
