// Reads and writes one element of 1, 2, 4 or 8 bytes in the host's memory.
#pragma once

#include <cstdint>
#include <cstring>

namespace ascend_emu {

template <typename T>
uint64_t read_as(uint64_t place) {
    T value;
    std::memcpy(&value, reinterpret_cast<const void*>(place), sizeof(T));
    return value;
}

inline uint64_t read_bits(uint64_t place, uint32_t size) {
    if (size == 4) return read_as<uint32_t>(place);
    if (size == 2) return read_as<uint16_t>(place);
    return size == 8 ? read_as<uint64_t>(place) : read_as<uint8_t>(place);
}

inline void write_bits(uint64_t place, uint32_t size, uint64_t bits) {
    void* to = reinterpret_cast<void*>(place);
    switch (size) {
        case 4: std::memcpy(to, &bits, 4); break;
        case 2: std::memcpy(to, &bits, 2); break;
        case 8: std::memcpy(to, &bits, 8); break;
        default: std::memcpy(to, &bits, 1);
    }
}

}  // namespace ascend_emu
