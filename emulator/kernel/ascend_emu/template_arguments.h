// The values of template arguments, which host and kernel share.
#pragma once

#define ASCENDC_TPL_UI_RANGE 0
#define ASCENDC_TPL_UI_LIST 1
#define ASCENDC_TPL_UI_MIX 2
#define ASCENDC_TPL_1_BW 1
#define ASCENDC_TPL_2_BW 2
#define ASCENDC_TPL_4_BW 4
#define ASCENDC_TPL_8_BW 8
// These say which parameter a type follows. They lie above every type, so no selection matches them.
#define ASCENDC_TPL_INPUT(index) (1000 + (index))
#define ASCENDC_TPL_OUTPUT(index) (2000 + (index))

enum {
    C_DT_FLOAT,
    C_DT_FLOAT16,
    C_DT_INT8,
    C_DT_INT32,
    C_DT_UINT8,
    C_DT_INT16 = 6,
    C_DT_UINT16,
    C_DT_UINT32,
    C_DT_INT64,
    C_DT_UINT64,
    C_DT_DOUBLE,
    C_DT_BOOL,
    C_DT_BF16 = 27,
    C_DT_INT4 = 29,
};
enum { C_FORMAT_NCHW, C_FORMAT_NHWC, C_FORMAT_ND };
