// Just enough JSON writing for launch reports.
#pragma once

#include <cmath>
#include <cstdio>
#include <string>
#include <string_view>
#include <type_traits>

namespace ascend_emu {

class Json {
public:
    static Json object() { return Json('{', '}'); }
    static Json array() { return Json('[', ']'); }

    template <typename T>
    Json& add(const T& value) {
        if (text_.size() > 1) text_ += ',';
        return append(value);
    }
    template <typename T>
    Json& add(const char* key, const T& value) {
        add(key).text_ += ':';
        return append(value);
    }
    std::string text() const { return text_ + closer_; }

private:
    Json(char opener, char closer) : text_(1, opener), closer_(closer) {}

    template <typename T>
    Json& append(const T& value) {
        if constexpr (std::is_same_v<T, Json>) {
            text_ += value.text();
        } else if constexpr (std::is_same_v<T, bool>) {
            text_ += value ? "true" : "false";
        } else if constexpr (std::is_integral_v<T>) {
            text_ += std::to_string(value);
        } else if constexpr (std::is_floating_point_v<T>) {
            append_real(value);
        } else {
            quote(value);
        }
        return *this;
    }

    // NaN and the infinities are spelt as Python's reader expects them.
    void append_real(double value) {
        if (std::isnan(value)) {
            text_ += "NaN";
        } else if (std::isinf(value)) {
            text_ += value > 0 ? "Infinity" : "-Infinity";
        } else {
            char digits[32];
            std::snprintf(digits, sizeof(digits), "%.9e", value);
            text_ += digits;
        }
    }

    void quote(std::string_view value) {
        text_ += '"';
        for (const char character : value) {
            char escaped[8] = {character};
            if (character == '"' || character == '\\' || static_cast<unsigned char>(character) < 0x20) {
                std::snprintf(escaped, sizeof(escaped), "\\u%04x", character);
            }
            text_ += escaped;
        }
        text_ += '"';
    }

    std::string text_;
    char closer_;
};

}  // namespace ascend_emu
