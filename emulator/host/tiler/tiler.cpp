// Runs the stages of the Matmul tiler, and lets the engine choose between its usual tiling and others.
#include "../runtime/notes.h"
#include "ascend_emu/host_abi.h"
#include "ascend_emu_host/device_log.h"
#include "product.h"

namespace ascend_emu::tiler {
namespace {

// GetTiling returns this, and no tiling, if B is to be in L1 and no split makes it fit.
constexpr int64_t kNoRoomForB = 1;

Count first_set(Count wanted, Count otherwise) { return wanted == kUnset ? otherwise : wanted; }

Operand operand_of(const MatmulRequest::Matrix& matrix) {
    Operand operand{};
    operand.bits = matmul_type_bits(matrix.type);
    operand.is_transposed = matrix.is_transposed;
    operand.is_nz = matrix.format == CubeFormat::NZ;
    operand.is_in_l1 = matrix.position == TPosition::TSCM;
    return operand;
}

// The vendor checks a fixed baseK against L0 too, and then chooses its own.
bool is_possible(const Product& product) {
    const MatmulRequest& request = product.request;
    if (product.k <= 0 || product.cores <= 0) return false;
    Count area = 1;
    for (const Operand& operand : product.operands) {
        const Count side = first_set(operand.fixed_base, kRows);
        if (operand.length <= 0 || side <= 0 || side * kRowBytes > operand.l0_bytes) return false;
        if (operand.fixed_base != kUnset && operand.bytes(side * request.base.k) > operand.l0_bytes) return false;
        area *= side;
    }
    constexpr Count kWidestBias = 256;  // the floats in a whole bias table
    return area * kSumBytes <= request.room.l0c && !(request.has_bias && request.base.n > kWidestBias);
}

Outcome finish(const Product& product, const Plan& plan) {
    const TCubeTiling chosen = write_tiling(product, plan);
    TCubeTiling legal = chosen;
    if (!make_legal(product, legal)) return {-1, {}, true};
    return {0, legal, plan.is_doubtful || !decides_alike(chosen, legal)};
}

Outcome tile_by_blocks(Product product) {
    const std::optional<Split> split = split_by_blocks(product);
    if (!split) return {kNoRoomForB, {}, false};
    if (product.cores > 1 && product.operands[kB].is_in_l1) product.l1_bytes -= room_for_b_in_l1(product, split->share);

    const Box share = share_in_elements(product, split->parts);
    std::optional<Box> base = choose_base(product, split->share);
    if (base && product.has_schedule(ScheduleType::N_BUFFER_33)) base = base_for_grid(product, share, *base);
    if (!base) return {};
    const std::optional<Windows> windows = choose_windows(product, *split, *base);
    if (!windows) return {};
    Plan plan{split->parts, share, *base, *windows};
    if (!apply_schedule(product, plan)) return {};
    return is_accepted(product, write_tiling(product, plan)) ? finish(product, plan) : Outcome{};
}

// Tells whether the settings are of a kind for which every comparison with the vendor's tiler has agreed.
bool is_certain(const MatmulRequest& request, const Outcome& usual) {
    if (usual.is_doubtful) return false;
    const Product product(request);
    const auto& [a, b] = product.operands;
    if (usual.status == 0 && !honours_share_limits(request, usual.tiling)) return false;
    // With less than three quarters of L1, choices turn on small terms that the vendor counts differently.
    constexpr Count kAmpleL1Bytes = 384 * 1024;
    if (request.room.l1 < kAmpleL1Bytes || !product.has_schedule(ScheduleType::INNER_PRODUCT)) return false;
    return a.bits == b.bits && a.bits >= 8 && !request.is_sparse && !request.may_split_k;
}

}  // namespace

Product::Product(const MatmulRequest& given) : request(given), operands{operand_of(given.a), operand_of(given.b)} {
    auto& [a, b] = operands;
    const auto &shape = request.shape, &share = request.share;
    has_fixed_share = share.m != kUnset || share.n != kUnset || share.k != kUnset;
    whole_k = first_set(shape.k, request.passed_on.Ka);
    // A side that SetSingleShape leaves out is not split, and has to come from SetShape.
    a.length = has_fixed_share ? first_set(share.m, shape.m) : first_set(shape.m, request.passed_on.M);
    b.length = has_fixed_share ? first_set(share.n, shape.n) : first_set(shape.n, request.passed_on.N);
    k = has_fixed_share ? first_set(share.k, shape.k) : whole_k;
    a.l0_bytes = request.room.l0a;
    b.l0_bytes = request.room.l0b;
    a.fixed_base = request.base.m;
    b.fixed_base = request.base.n;
    a.is_outer_contiguous = a.is_transposed;
    b.is_outer_contiguous = !b.is_transposed;
    c0 = kRowBytes * 8 / a.bits;
    cores = has_fixed_share ? 1 : request.cores;
    l1_bytes = request.room.l1;
    const bool bias_needs_room = request.has_bias && request.bias.position != TPosition::TSCM;
    bias_bytes = bias_needs_room ? ceil_div(matmul_type_bits(request.bias.type), 8) : 0;
    scale_bytes = request.has_scale_vector ? kScaleBytes : 0;
}

Outcome usual_tiling(const MatmulRequest& request) {
    const Product product(request);
    if (!is_possible(product)) return {};
    const bool has_grids = product.cores > 1 && product.has_schedule(ScheduleType::N_BUFFER_33);
    if (has_grids || is_open(product)) {
        std::optional<Plan> plan = plan_by_traffic(product);
        if (plan && apply_schedule(product, *plan)) return finish(product, *plan);
        if (has_grids) return {};
    }
    return tile_by_blocks(product);
}

void note_refusal(const MatmulRequest& request) {
    const auto listed = [](const MatmulRequest::Sizes& sizes) {
        return std::to_string(sizes.m) + " x " + std::to_string(sizes.n) + " x " + std::to_string(sizes.k);
    };
    const TCubeTiling& whole = request.passed_on;
    const MatmulRequest::Sizes shape =
        request.shape.m == kUnset ? MatmulRequest::Sizes{whole.M, whole.N, whole.Ka} : request.shape;
    const std::string base = request.base.m == kUnset && request.base.n == kUnset ? "" : listed(request.base);
    note_host_hazard("tiling-refused",
                     Json::object().add("shape", listed(shape)).add("cores", request.cores).add("base", base));
    // A note is reported with a launch, and a tiling function that passes the refusal on prevents that.
    log_error("the Matmul tiler finds no tiling for M x N x K = " + listed(shape) + " with SetDim(" +
              std::to_string(request.cores) + ")" + (base.empty() ? "" : " and a fixed base block of " + base));
}

}  // namespace ascend_emu::tiler

namespace ascend_emu {

int32_t refuse_setting(const char* setter) {
    note_host_hazard("setting-refused", Json::object().add("key", setter));
    return -1;
}

int64_t matmul_type_bits(matmul_tiling::DataType type) {
    using Type = matmul_tiling::DataType;
    const bool is_small_real =
        type == Type::DT_HIFLOAT8 || type == Type::DT_FLOAT8_E4M3FN || type == Type::DT_FLOAT8_E5M2;
    if (is_small_real && npu_arch() == 3510) return 8;
    switch (type) {
        case Type::DT_INT4: return 4;
        case Type::DT_INT8:
        case Type::DT_UINT8: return 8;
        case Type::DT_FLOAT16:
        case Type::DT_BF16:
        case Type::DT_BFLOAT16:
        case Type::DT_INT16:
        case Type::DT_UINT16: return 16;
        case Type::DT_FLOAT:
        case Type::DT_INT32:
        case Type::DT_UINT32: return 32;
        case Type::DT_INT64:
        case Type::DT_UINT64: return 64;
        default: not_built("Matmul tiling for this data type");
    }
}

int64_t tile_matmul(const MatmulRequest& request, TCubeTiling& tiling) {
    const tiler::Outcome usual = tiler::usual_tiling(request);
    const int64_t choice = tiling_choice(tiler::is_certain(request, usual));
    if (usual.status == -1) {
        tiler::note_refusal(request);
        return usual.status;
    }
    tiling = usual.tiling;
    if (usual.status == 0 && choice > 0) {
        const std::vector<TCubeTiling> others = tiler::other_tilings(request, usual.tiling);
        if (static_cast<size_t>(choice) <= others.size()) tiling = others[choice - 1];
    }
    return usual.status;
}

}  // namespace ascend_emu
