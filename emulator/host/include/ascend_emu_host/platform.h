// Platform queries, answered from the emulated SoC.
#pragma once

// The toolkit's header brings the first two along, and programs rely on that.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>

#include "ascend_emu/host_abi.h"

namespace fe {

enum class LocalMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };

inline bool is_950() { return ascend_emu::npu_arch() == 3510; }

struct PlatFormInfos {
    uint32_t GetCoreNum() const { return ascend_emu::vector_cores(); }
    uint32_t GetCoreNumByType(const std::string& type) const {
        return type == "VectorCore" ? ascend_emu::vector_cores() : ascend_emu::cube_cores();
    }

    // A2 and A3 keep 256 bytes of L1 to themselves.
    void GetLocalMemSize(LocalMemType type, uint64_t& size) const {
        constexpr uint64_t kKiB = 1024;
        switch (type) {
            case LocalMemType::UB: size = ascend_emu::usable_ub_bytes(); break;
            case LocalMemType::L1: size = 512 * kKiB - (is_950() ? 0 : 256); break;
            case LocalMemType::L0_A:
            case LocalMemType::L0_B: size = 64 * kKiB; break;
            case LocalMemType::L0_C: size = ascend_emu::l0c_bytes(); break;
            // These two differ between models. They are those of the 910B2.
            case LocalMemType::L2: size = 192 * kKiB * kKiB; break;
            case LocalMemType::HBM: size = 64 * kKiB * kKiB * kKiB; break;
        }
    }

    bool GetPlatformRes(const std::string& section, const std::string& key, std::string& value) const {
        const bool is_a3 = std::strstr(ascend_emu::soc_name(), "910_93");
        if (key == "SoC_version") {
            value = ascend_emu::soc_name();
        } else if (key == "Short_SoC_version") {
            value = is_950() ? "Ascend950" : is_a3 ? "Ascend910_93" : "Ascend910B";
        } else if (key == "NpuArch") {
            value = std::to_string(ascend_emu::npu_arch());
        } else if (key == "ai_core_cnt" || key == "cube_core_cnt" || key == "vector_core_cnt") {
            value = std::to_string(key[0] == 'v' ? ascend_emu::vector_cores() : ascend_emu::cube_cores());
        } else {
            ascend_emu::not_built(("the platform's " + section + "." + key).c_str());
        }
        return true;
    }
    bool GetPlatformResWithLock(const std::string& section, const std::string& key, std::string& value) const {
        return GetPlatformRes(section, key, value);
    }
};
inline PlatFormInfos the_platform;
}  // namespace fe

enum class NpuArch {
    DAV_1001 = 1001,
    DAV_2002 = 2002,
    DAV_2201 = 2201,
    DAV_3002 = 3002,
    DAV_3102 = 3102,
    DAV_3510 = 3510,
    DAV_5102 = 5102,
    DAV_RESV = 0xffff
};

namespace platform_ascendc {

using CoreMemType = fe::LocalMemType;
enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND910_93,
    ASCEND910_95,
    ASCEND950 = ASCEND910_95,
    ASCEND910E,
    ASCEND310,
    ASCEND310P,
    ASCEND310B,
    ASCEND310C,
    ASCEND610LITE,
    ASCEND910_55,
    KIRINX90,
    KIRIN9030,
    MC62CM12A,
    RESERVED_VERSION = 99999
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos* = nullptr) {}
    NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(ascend_emu::npu_arch()); }
    uint32_t CalcTschBlockDim(uint32_t slices, uint32_t cube, uint32_t vector) const {
        return cube && vector > cube ? (slices + vector / cube - 1) / (vector / cube) : slices;
    }
    uint32_t GetCoreNum() const { return ascend_emu::vector_cores(); }
    uint32_t GetCoreNumAiv() const { return ascend_emu::vector_cores(); }
    uint32_t GetCoreNumVector() const { return 0; }
    uint32_t GetCoreNumAic() const { return ascend_emu::cube_cores(); }
    uint32_t GetLibApiWorkSpaceSize() const { return ascend_emu::kSystemWorkspaceBytes; }
    // An Atlas A3 gives this too, and never ASCEND910_93.
    SocVersion GetSocVersion() const { return fe::is_950() ? SocVersion::ASCEND950 : SocVersion::ASCEND910B; }
    uint32_t GetVecRegLen() const { return 256; }

    void GetCoreMemSize(CoreMemType type, uint64_t& size) const { fe::the_platform.GetLocalMemSize(type, size); }
};

class PlatformAscendCManager {
public:
    static PlatformAscendC* GetInstance(const char* = nullptr) {
        static PlatformAscendC platform;
        return &platform;
    }
};

}  // namespace platform_ascendc
