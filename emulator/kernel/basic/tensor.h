// Tensors
// Typed addresses. Element access goes through the engine, unless that has cleared it beforehand.
#pragma once

#include "ascend_emu/builtins.h"
#include "ascend_emu/direct_access.h"

namespace ascend_emu {

template <typename T>
struct TensorExpression;

// Shared headers often set these in helpers that an operator never calls, so only running that is refused.
struct AddressField {
    [[noreturn]] static void refuse() { unsupported("A LocalTensor whose address is set or read as a TBuffAddr"); }
    template <typename T>
    void operator=(const T&) const {
        refuse();
    }
    operator uint64_t() const { refuse(); }
};
struct TBuffAddr {
    AddressField dataLen, bufferAddr, bufferHandle, logicPos;
};
struct WithRawAddress {
    static constexpr TBuffAddr address_{};
    static constexpr auto SetAddr = [](const TBuffAddr&) { AddressField::refuse(); };
};

}  // namespace ascend_emu

namespace AscendC {

enum class TPosition : int32_t { GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, MAX, LCM = VECCALC };
using QuePosition = TPosition;
enum class CacheMode { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE, RW };
using ::int4b_t;
struct ShapeInfo;
using ascend_emu::TBuffAddr;

template <typename T>
class LocalTensor : public ascend_emu::WithRawAddress {
public:
    using PrimType = T;

    LocalTensor() {}
    LocalTensor(TPosition, uint32_t address, uint32_t elements) : slot_{address, bytes(elements)} {}
    explicit LocalTensor(ascend_emu::Slot slot) : slot_(slot) {}

    // `dst = a + b` computes over the whole of dst.
    template <typename U>
    void operator=(const ascend_emu::TensorExpression<U>& expression) const {
        expression.assign_to(*this);
    }
    LocalTensor operator[](uint32_t offset) const {
        const uint32_t skipped = bytes(offset);
        const uint32_t left = skipped < slot_.bytes ? slot_.bytes - skipped : 0;
        return LocalTensor({slot_.address + skipped, left, slot_.id, slot_.space});
    }
    ASCEND_EMU_AT_CALLER T GetValue(uint32_t index) const {
        const uint32_t address = slot_.address + bytes(index);
        const uint8_t* place = ascend_emu::own_ub() + address;
        if (ASCEND_EMU_USUALLY(ascend_emu::is_in_window<T>(false, slot_.id, address)) &&
            ASCEND_EMU_USUALLY(!ascend_emu::is_poison<T>(place)))
            return *reinterpret_cast<const T*>(place);
        return ascend_emu::bits_as<T>(ascend_emu::load_element(element(index)));
    }
    template <typename U>
    ASCEND_EMU_AT_CALLER void SetValue(uint32_t index, U value) const {
        const uint32_t address = slot_.address + bytes(index);
        const T converted = static_cast<T>(value);
        if (ASCEND_EMU_USUALLY(ascend_emu::is_in_window<T>(true, slot_.id, address))) {
            *reinterpret_cast<T*>(ascend_emu::own_ub() + address) = converted;
        } else {
            ascend_emu::store_element(element(index), ascend_emu::bits_of(ascend_emu::through_memory(converted)));
        }
    }
    ASCEND_EMU_AT_CALLER T& operator()(uint32_t index) const {
        return *static_cast<T*>(ascend_emu::reference_element(element(index)));
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        return LocalTensor<U>(slot_);
    }
    uint32_t GetSize() const { return slot_.bytes * 2 / bytes(2); }
    uint32_t GetLength() const { return slot_.bytes; }
    void SetSize(uint32_t elements) { slot_.bytes = bytes(elements); }
    // The shape is not kept: there is no GetShapeInfo, and a call that would need it is not checked.
    void SetShapeInfo(const ShapeInfo&) {}
    void SetBufferLen(uint32_t length) { slot_.bytes = length; }
    template <typename U>
    void SetAddrWithOffset(const LocalTensor<U>& source, uint32_t offset) {
        *this = source[offset].template ReinterpretCast<T>();
    }
    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        return reinterpret_cast<uint64_t>(ascend_emu::base_of(slot_.space)) + slot_.address + bytes(offset);
    }

    // Strides count 32-byte blocks.
    ascend_emu::Operand operand(uint64_t block_stride = 1, uint64_t repeat_stride = 8) const {
        return {element(0), block_stride * 32, repeat_stride * 32};
    }

private:
    static constexpr uint32_t bytes(uint32_t elements) { return ascend_emu::bytes_for<T>(elements); }
    ASCEND_EMU_AT_CALLER ascend_emu::Element element(uint32_t index) const {
        return {slot_.address + bytes(index), ascend_emu::type_of<T>, slot_.space, slot_.id};
    }

    ascend_emu::Slot slot_ = ascend_emu::kNoSlot;
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    // The size is the caller's note to itself: neither indexing nor copies respect it.
    void SetGlobalBuffer(T* buffer, uint64_t elements = 0) {
        address_ = reinterpret_cast<uint64_t>(buffer);
        elements_ = elements;
        first_ = reinterpret_cast<const T*>(ascend_emu::real_address(address_));
        readable_ = 0;
    }
    GlobalTensor operator[](uint64_t offset) const {
        GlobalTensor shifted;
        shifted.SetGlobalBuffer(GetPhyAddr(offset), offset < elements_ ? elements_ - offset : 0);
        if (offset < readable_) shifted.readable_ = readable_ - offset;
        return shifted;
    }
    ASCEND_EMU_AT_CALLER T GetValue(uint64_t index) const {
        (void)ascend_emu::kLoadsScalars<T>;
        if (!ascend_emu::kRawPointers && ASCEND_EMU_USUALLY(index < readable_)) return first_[index];
        const ascend_emu::Loaded loaded = ascend_emu::load_through_engine(element(index), address_);
        if (sizeof(T) * 8 == ascend_emu::bits_in(ascend_emu::type_of<T>)) readable_ = loaded.readable;
        return ascend_emu::bits_as<std::remove_cv_t<T>>(loaded.bits);
    }
    ASCEND_EMU_AT_CALLER void SetValue(uint64_t index, T value) const {
        ascend_emu::store_element(element(index), ascend_emu::bits_of(value));
    }
    ASCEND_EMU_AT_CALLER T& operator()(uint64_t index) const {
        return *static_cast<T*>(ascend_emu::reference_element(element(index)));
    }
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(address_), elements_ * sizeof(T) / sizeof(U));
        return other;
    }
    uint64_t GetSize() const { return elements_; }
    T* GetPhyAddr(uint64_t offset = 0) const { return reinterpret_cast<T*>(element(offset).address); }
    // L2 is coherent, so the hint changes no result.
    template <CacheRwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode) {}

    ascend_emu::Operand operand() const { return {element(0)}; }

private:
    ASCEND_EMU_AT_CALLER ascend_emu::Element element(uint64_t index) const {
        return {address_ + ascend_emu::bytes_for<T>(index), ascend_emu::type_of<T>, ascend_emu::Space::GM};
    }

    uint64_t address_ = 0;
    uint64_t elements_ = 0;
    // So many elements from `first_` on may be read without the engine.
    mutable uint64_t readable_ = 0;
    const T* first_ = nullptr;
};

}  // namespace AscendC
