// Tiling structures made with macros. The kernel's own struct is generated from the fields that these record.
#pragma once

#include "types.h"

namespace optiling {

class TilingDef {
public:
    // Fields are laid out as in C, with a structure aligned and padded to 8 bytes.
    struct Field {
        std::string type, name;
        size_t length;  // of an array; otherwise 0
        size_t offset;
        ptrdiff_t nested;  // for a structure, the distance from this object to that member; otherwise 0
    };

    explicit TilingDef(const char* name) : class_name(name) {}
    size_t GetDataSize() const { return aligned(bytes_.size(), 8); }
    void SaveToBuffer(void* buffer, size_t capacity) const {
        if (GetDataSize() > capacity) return;
        std::copy(bytes_.begin(), bytes_.end(), static_cast<char*>(std::memset(buffer, 0, GetDataSize())));
        for (const Field& field : fields) {
            if (field.nested) inner(field).SaveToBuffer(static_cast<char*>(buffer) + field.offset, capacity);
        }
    }
    const TilingDef& inner(const Field& field) const {
        return *reinterpret_cast<const TilingDef*>(reinterpret_cast<const char*>(this) + field.nested);
    }

    const char* class_name;
    std::vector<Field> fields;

protected:
    template <typename T>
    size_t add_field(const char* name, size_t length) {
        static_assert(std::is_arithmetic_v<T> || std::is_enum_v<T>, "a tiling field must be a number");
        const std::string whole = (std::is_signed_v<T> ? "int" : "uint") + std::to_string(8 * sizeof(T)) + "_t";
        const std::string real = sizeof(T) == sizeof(float) ? "float" : "double";
        const std::string type = std::is_same_v<T, bool> ? "bool" : std::is_floating_point_v<T> ? real : whole;
        return add({type, name, length, aligned(bytes_.size(), sizeof(T)), 0}, sizeof(T) * std::max<size_t>(length, 1));
    }
    size_t add_structure(const char* name, const TilingDef& member) {
        const ptrdiff_t distance = reinterpret_cast<const char*>(&member) - reinterpret_cast<const char*>(this);
        return add({member.class_name, name, 0, aligned(bytes_.size(), 8), distance}, member.GetDataSize());
    }
    template <typename T>
    T* field_at(size_t offset) const {
        return reinterpret_cast<T*>(const_cast<char*>(&bytes_[offset]));
    }

private:
    static size_t aligned(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
    size_t add(const Field& field, size_t bytes) {
        bytes_.resize(fields.emplace_back(field).offset + bytes);
        return field.offset;
    }

    std::vector<char> bytes_;
};

}  // namespace optiling

namespace ascend_emu {
// These are kept by operator, or by `Operator_key` for a structure that only one tiling key uses.
inline std::map<std::string, const optiling::TilingDef* (*)()> tiling_classes;
}  // namespace ascend_emu

#define BEGIN_TILING_DATA_DEF(name)           \
    class name : public optiling::TilingDef { \
    public:                                   \
        name() : optiling::TilingDef(#name) {}
#define TILING_DATA_FIELD_DEF(type, name)                                    \
    void set_##name(type value) { *field_at<type>(name##_offset_) = value; } \
    type get_##name() const { return *field_at<type>(name##_offset_); }      \
    size_t name##_offset_ = add_field<type>(#name, 0);
#define TILING_DATA_FIELD_DEF_ARR(type, length, name)                                                    \
    void set_##name(const type* values) { std::memmove(get_##name(), values, sizeof(type) * (length)); } \
    type* get_##name() const { return field_at<type>(name##_offset_); }                                  \
    size_t name##_offset_ = add_field<type>(#name, length);
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) \
    type name;                                   \
    size_t name##_offset_ = add_structure(#name, name);
// clang-format off
#define END_TILING_DATA_DEF };
// clang-format on
#define REGISTER_TILING_DATA_CLASS(op, name)         \
    static const auto ascend_emu_tiling_##op##name = \
        ascend_emu::tiling_classes[#op] = []() -> const optiling::TilingDef* { return new name; };
