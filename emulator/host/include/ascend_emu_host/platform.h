// Platform queries, answered from the emulated SoC.
#pragma once

#include <cstdint>
#include <cstring>

#include "ascend_emu/host_abi.h"

namespace fe {
struct PlatFormInfos {
    uint32_t GetCoreNum() const { return ascend_emu::vector_cores(); }
};
inline PlatFormInfos the_platform;
}  // namespace fe

enum class NpuArch { DAV_1001 = 1001, DAV_2002 = 2002, DAV_2201 = 2201, DAV_3002 = 3002, DAV_3510 = 3510 };

namespace platform_ascendc {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND910_93, ASCEND910_95, ASCEND950 };

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos* = nullptr) {}
    NpuArch GetCurNpuArch() const { return NpuArch::DAV_2201; }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube, uint32_t vector) const {
        return cube && vector > cube ? (slices + vector / cube - 1) / (vector / cube) : slices;
    }
    uint32_t GetCoreNum() const { return ascend_emu::vector_cores(); }
    uint32_t GetCoreNumAiv() const { return ascend_emu::vector_cores(); }
    uint32_t GetCoreNumAic() const { return ascend_emu::cube_cores(); }
    uint32_t GetLibApiWorkSpaceSize() const { return ascend_emu::kSystemWorkspaceBytes; }
    // An Atlas A3 gives this too, and never ASCEND910_93.
    SocVersion GetSocVersion() const { return SocVersion::ASCEND910B; }

    // A2 and A3 keep 256 bytes of UB and of L1 to themselves.
    void GetCoreMemSize(CoreMemType type, uint64_t& size) const {
        constexpr uint64_t kKiB = 1024;
        switch (type) {
            case CoreMemType::UB: size = ascend_emu::ub_capacity() - 256; break;
            case CoreMemType::L1: size = 512 * kKiB - 256; break;
            case CoreMemType::L0_A:
            case CoreMemType::L0_B: size = 64 * kKiB; break;
            case CoreMemType::L0_C: size = 128 * kKiB; break;
            default: ascend_emu::not_built("the size of L2 or HBM");
        }
    }
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance(const char* = nullptr) {
        static PlatformAscendC platform;
        return &platform;
    }
};

}  // namespace platform_ascendc
