// The log header of the vendor's operator libraries.
#pragma once

#include "contexts.h"
#include "log_macros.h"
#include "secure_c.h"

#ifndef OP_CHECK
#define OP_CHECK ASCEND_EMU_CHECK
#endif

namespace Ops::Base {

inline std::string ToString(ge::DataType type) { return ge::TypeUtils::DataTypeToSerialString(type); }
inline std::string ToString(ge::Format format) { return ge::TypeUtils::FormatToSerialString(format); }
inline std::string ToString(const gert::Shape& shape) { return ascend_emu::text_of(shape); }

}  // namespace Ops::Base
