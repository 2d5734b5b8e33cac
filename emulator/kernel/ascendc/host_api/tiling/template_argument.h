// Template arguments of a kernel's entry
// These lists tell the vendor's build which instances to make. They expand to nothing in the kernel itself.
#pragma once

#include "ascend_emu/template_arguments.h"

#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
