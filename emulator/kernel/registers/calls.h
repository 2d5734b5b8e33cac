// Vector functions
// Starting a function on registers, or one with threads. Either is one step on V.
#pragma once

#include "vectors.h"

namespace ascend_emu {

template <typename First = void, typename...>
constexpr bool starts_with_threads = std::is_same_v<std::decay_t<First>, dim3>;

template <auto function, typename... Arguments>
void run_as_threads(dim3 threads, Arguments&... arguments) {
    run_closure_as_threads(threads, {}, [&] { function(arguments...); });
}

}  // namespace ascend_emu

// A cube core passes over them.
#define ASCEND_EMU_FUNCTION_CALL(api)                                      \
    template <auto function, typename... Arguments>                        \
    ASCEND_EMU_AT_CALLER inline void api(Arguments&&... arguments) {       \
        if constexpr (!ascend_emu::kOnCube) {                              \
            const ascend_emu::FunctionScope scope(#api);                   \
            if constexpr (ascend_emu::starts_with_threads<Arguments...>) { \
                ascend_emu::run_as_threads<function>(arguments...);        \
            } else {                                                       \
                function(arguments...);                                    \
            }                                                              \
        }                                                                  \
    }

ASCEND_EMU_FUNCTION_CALL(asc_vf_call)

namespace AscendC {
using ::asc_vf_call;
ASCEND_EMU_FUNCTION_CALL(VF_CALL)
}  // namespace AscendC

#undef ASCEND_EMU_FUNCTION_CALL
