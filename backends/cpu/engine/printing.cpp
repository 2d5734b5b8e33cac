// printf and DumpTensor, in the device's output format.
#include <cstring>

#include "convert.h"
#include "launch.h"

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
    if (type == Type::F64) return "-";
    float real;
    int64_t integer;
    is_real(type) ? decode(type, element, &real, 1) : decode(type, element, &integer, 1);
    return is_real(type) ? formatted("%f", real) : formatted(type == Type::U64 ? "%lu" : "%ld", integer);
}

}  // namespace

void print(const char* format, const Value* arguments, uint32_t count) {
    std::string text = "[AIV Block " + std::to_string(block_index()) + "/" + std::to_string(block_count()) + "] ";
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
    Launch::current->print(text);
}

// The barrier is the device's own, and the reason why a probe can hide a race.
void dump(const Operand& tensor, uint32_t desc, uint32_t count) {
    Core& core = Launch::current->core();
    core.barrier_all();
    const uint64_t size = size_of(tensor.type), bytes = count * size;
    if (bytes > kDumpLimitBytes || (!tensor.global && tensor.address + bytes > core.ub.size())) return;
    std::vector<uint8_t> copy(bytes);
    if (tensor.global && bytes) read_global(allocation_near(tensor.address), tensor.address, copy.data(), bytes);
    const uint8_t* elements = tensor.global ? copy.data() : core.ub.at(tensor.address);

    std::string text = "DumpTensor: desc=" + std::to_string(desc) + ", addr=" + formatted("%lx", tensor.address) +
                       ", data_type=" + name_of(tensor.type) + ", position=" + (tensor.global ? "GM" : "UB") +
                       ", dump_size=" + std::to_string(count) + "\n[";
    for (uint32_t i = 0; i < count; ++i) text += (i ? ", " : "") + element_text(tensor.type, elements + i * size);
    Launch::current->print(text + "]\n");
}

}  // namespace ascend_emu
