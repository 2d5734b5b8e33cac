// Matmul: registration
// Which object the name Matmul stands for, and how a kernel's objects are joined to its cube core.
#pragma once

#include "client.h"

namespace ascend_emu {

// Each object may be followed by a pointer to its tiling.
inline void register_objects(uint16_t) {}
template <typename Object, typename Tiling, typename... Rest>
void register_objects(uint16_t number, Object& object, Tiling* tiling, Rest&&... rest);
template <typename Object, typename Next, typename... Rest, typename = std::enable_if_t<std::is_class_v<Next>>>
void register_objects(uint16_t number, Object& object, Next& next, Rest&&... rest);

template <typename Object>
void register_objects(uint16_t number, Object& object) {
    object.ascend_emu_register(nullptr, number);
}
template <typename Object, typename Tiling, typename... Rest>
void register_objects(uint16_t number, Object& object, Tiling* tiling, Rest&&... rest) {
    object.ascend_emu_register(reinterpret_cast<const TCubeTiling*>(tiling), number);
    register_objects(number + 1, rest...);
}
template <typename Object, typename Next, typename... Rest, typename>
void register_objects(uint16_t number, Object& object, Next& next, Rest&&... rest) {
    register_objects(number, object);
    register_objects(number + 1, next, rest...);
}

template <typename Object, typename... Rest>
std::bool_constant<Object::ascend_emu_has_server> has_server(const Object&, const Rest&...);

// A client tells its cube core that it has quit when the scope of its registration ends.
template <bool has_server>
class MatmulSession {
public:
    explicit MatmulSession(const void* workspace) {
        if (!has_server || kOnCube) return;
        const char* const api = "REGIST_MATMUL_OBJ";
        if (core_mix() == CoreMix::VectorOnly || core_mix() == CoreMix::VectorWithSync)
            never_answered(api, "it waits for a cube core, and the kernel's type has none");
        if (!workspace) {
            never_answered(
                api,
                "its messages to the cube core need the system workspace, and there is none. In a direct launch, "
                "define HAVE_WORKSPACE or mark the argument __kfc_workspace__. In a registered operator, ask "
                "for GetLibApiWorkSpaceSize in the tiling function");
        }
        become_matmul_client();
    }
    ~MatmulSession() {
        if (has_server && !kOnCube) cross_core_set(2, Pipe::S, kMatmulQuitFlag);
    }
};

}  // namespace ascend_emu

namespace AscendC {

template <class A, class B, class C, class Bias = C, const auto& config = CFG_NORM,
          class Callbacks = MatmulCallBackFunc<>, ASCEND_EMU_POLICY_PARAMETER = Impl::Detail::MatmulPolicy>
#ifdef ASCENDC_CUBE_ONLY
using Matmul = MatmulImpl<A, B, C, Bias, config, Callbacks, Policy>;
#else
using Matmul = std::conditional_t<ToMatmulConfig(config).enableMixDualMaster,
                                  ascend_emu::DualMasterMatmul<A, B, C, Bias, config, Callbacks, Policy>,
                                  MatmulClient<A, B, C, Bias, config, Callbacks, Policy>>;
#endif

}  // namespace AscendC

namespace matmul = AscendC;

// The kind of core that has nothing more to do returns from the function that registers.
#if defined(ASCENDC_CUBE_ONLY) && defined(__DAV_CUBE__)
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) ascend_emu::register_objects(0, __VA_ARGS__)
#elif defined(ASCENDC_CUBE_ONLY)
#define REGIST_MATMUL_OBJ(pipe, workspace, ...) return
#elif defined(__DAV_CUBE__)
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                        \
    ascend_emu::register_objects(0, __VA_ARGS__);                                      \
    if constexpr (decltype(ascend_emu::has_server(__VA_ARGS__))::value) {              \
        ascend_emu::cross_core_wait(ascend_emu::kMatmulQuitFlag, "REGIST_MATMUL_OBJ"); \
        return;                                                                        \
    }
#else
#define REGIST_MATMUL_OBJ(pipe, workspace, ...)                                                                    \
    ascend_emu::MatmulSession<decltype(ascend_emu::has_server(__VA_ARGS__))::value> ascend_emu_session(workspace); \
    ascend_emu::register_objects(0, __VA_ARGS__)
#endif
#define REGIST_MATMUL_OBJ_STATIC REGIST_MATMUL_OBJ
#define REGIST_CUBE_OBJ REGIST_MATMUL_OBJ
