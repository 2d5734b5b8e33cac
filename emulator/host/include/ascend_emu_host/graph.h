// An operator's prototype for graph mode. The OpDef says all that a call through aclnn needs, so it is passed over.
#pragma once

#include "types.h"

namespace ascend_emu {

// The macros make one chain of calls on this, whose arguments are dropped unread.
struct GraphPrototype {
    constexpr GraphPrototype next() const { return {}; }
};

}  // namespace ascend_emu

#define REG_OP(name) [[maybe_unused]] static constexpr auto ascend_emu_graph_##name = ascend_emu::GraphPrototype()
#define INPUT(...) next()
#define OPTIONAL_INPUT(...) next()
#define DYNAMIC_INPUT(...) next()
#define OUTPUT(...) next()
#define DYNAMIC_OUTPUT(...) next()
#define ATTR(...) next()
#define REQUIRED_ATTR(...) next()
#define DATATYPE(...) next()
#define OP_END_FACTORY_REG(name) next();
