// printf and DumpTensor, in the device's output format.
#include <cstring>

#include "../units/convert.h"
#include "entry_points.h"

namespace ascend_emu {
namespace {

// The device drops a dump larger than this.
constexpr uint64_t kDumpLimitBytes = 30 * 1024;

template <typename T>
std::string formatted(const std::string& specification, T value) {
    char text[400];
    std::snprintf(text, sizeof(text), specification.c_str(), value);
    return text;
}

std::string convert_argument(const std::string& flags, char conversion, const Value& value) {
    const bool real = value.kind == Value::Real;
    if (std::strchr("fFeEgG", conversion))
        return formatted(flags + conversion, real ? value.real : static_cast<double>(value.integer));
    if (conversion == 's')
        return value.kind == Value::Pointer ? static_cast<const char*>(value.pointer) : "(not a string)";
    if (conversion == 'p') return formatted("%p", value.pointer);
    const long long integer = real ? static_cast<long long>(value.real) : value.integer;
    return formatted(flags + "ll" + (std::strchr("uxX", conversion) ? conversion : 'd'), integer);
}

std::string element_text(Type type, const uint8_t* element) {
    if (type == Type::F64 || type == Type::I4) return "-";
    if (is_real(type)) {
        float real;
        decode(type, element, &real, 1);
        return formatted("%f", real);
    }
    int64_t integer;
    decode(type, element, &integer, 1);
    return formatted(type == Type::U64 ? "%lu" : "%ld", integer);
}

// Returns nested brackets, with a dash for each element that the shape has and the dump lacks.
std::string shaped_text(Type type, const uint8_t* elements, uint64_t count, const uint32_t* shape, uint32_t axes,
                        uint64_t& next) {
    if (axes == 0) return next++ < count ? element_text(type, elements + (next - 1) * size_of(type)) : "-";
    std::string text = "[";
    for (uint32_t i = 0; i < shape[0]; ++i) {
        if (i > 0) text += axes > 1 ? ",\n" : ",";
        text += shaped_text(type, elements, count, shape + 1, axes - 1, next);
    }
    return text + "]";
}

std::string values_text(Type type, const uint8_t* elements, uint64_t count, const uint32_t* shape, uint32_t axes) {
    std::string text, sizes;
    uint64_t total = 1, next = 0;
    for (uint32_t axis = 0; axis < axes; ++axis) {
        total = std::min(total * shape[axis], kDumpLimitBytes + 1);
        sizes += (axis ? ", " : "") + std::to_string(shape[axis]);
    }
    if (axes == 0 || total > kDumpLimitBytes) {
        for (uint32_t i = 0; i < count; ++i) text += (i ? ", " : "") + element_text(type, elements + i * size_of(type));
        return "[" + text + "]\n";
    }
    if (total != count) text = "shape is [" + sizes + "], dumpSize is " + std::to_string(count) + "\n";
    return text + shaped_text(type, elements, count, shape, axes, next) + "\n";
}

// Printing flushes the scalar cache, and its output can be neither taken back nor put in order afterwards.
Core& printing_core() {
    Core& core = acting_core();
    core.scheduler.cannot_be_undone();
    core.scalars.clean_cache();
    return core;
}

}  // namespace

void print(const char* format, const Value* arguments, uint32_t count) {
    Core& core = printing_core();
    std::string text = (core.place.kind == CoreKind::Cube ? "[AIC Block " : "[AIV Block ") +
                       std::to_string(block_index()) + "/" + std::to_string(block_count()) + "] ";
    for (const Value* const end = arguments + count; *format; ++format) {
        if (*format != '%' || *++format == '%') {
            text += *format;
            continue;
        }
        const size_t flags = std::strspn(format, "0123456789.+-# ");
        const std::string specification = "%" + std::string(format, flags);
        format += flags + std::strspn(format + flags, "lhz");
        if (!*format) break;
        if (arguments != end) text += convert_argument(specification, *format, *arguments++);
    }
    core.scheduler.print(text);
}

// The barrier is the device's own, and the reason why a probe can hide a race.
void dump(Element tensor, uint32_t desc, uint32_t count, const uint32_t* shape, uint32_t axes) {
    Core& core = printing_core();
    // A device cannot show L0A, L0B or the tables, and each kind of core shows only its own memories.
    const bool is_cubes = tensor.space == Space::L1 || tensor.space == Space::L0C;
    if (!tensor.in_gm() && (core.place.kind == CoreKind::Cube ? !is_cubes : tensor.space != Space::UB)) return;
    core.barrier_all();
    const uint64_t size = size_of(tensor.type), bytes = count * size;
    if (bytes > kDumpLimitBytes || (!tensor.in_gm() && tensor.address + bytes > core.memories[tensor.space].size()))
        return;
    std::vector<uint8_t> copy(bytes);
    if (tensor.in_gm() && bytes) read_global(allocation_near(tensor.address), tensor.address, copy.data(), bytes);
    const uint8_t* elements = tensor.in_gm() ? copy.data() : core.memories.at(tensor);

    std::string text = "DumpTensor: desc=" + std::to_string(desc) + ", addr=" + formatted("%lx", tensor.address) +
                       ", data_type=" + name_of(tensor.type) + ", position=" + name_of(tensor.space) +
                       ", dump_size=" + std::to_string(count) + "\n";
    core.scheduler.print(text + values_text(tensor.type, elements, count, shape, axes));
}

}  // namespace ascend_emu
