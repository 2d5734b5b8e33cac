// Lists of tensors
// A list in GM is 64-bit words: the byte offset of its addresses, each tensor's description, then the addresses.
// A description is a word with the rank in its lower half and the index in its upper, then a word for each axis.
#pragma once

#include "tensor.h"

namespace AscendC {

template <class T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shape) { shape_ = shape; }
    uint64_t GetDim() const { return rank_; }
    uint64_t GetIndex() const { return index_; }
    uint64_t GetShape(uint32_t axis) const { return shape_[axis]; }
    T* GetDataPtr() const { return data_; }
    GlobalTensor<T> GetDataObj() const {
        uint64_t elements = 1;
        for (uint32_t axis = 0; axis < rank_; ++axis) elements *= shape_[axis];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, elements);
        return tensor;
    }

private:
    friend class ListTensorDesc;
    uint32_t rank_ = 0, index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

class ListTensorDesc {
public:
    ListTensorDesc() {}
    // The length and the count serve only the checks of a debug build.
    ListTensorDesc(void* list, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX) { Init(list); }
    void Init(void* list, uint32_t = UINT32_MAX, uint32_t = UINT32_MAX) { words_ = static_cast<uint64_t*>(list); }

    template <class T>
    T* GetDataPtr(uint32_t index) const {
        return reinterpret_cast<T*>(word(first_address() + index));
    }
    template <class T>
    void GetDesc(TensorDesc<T>& description, uint32_t index) const {
        if (index >= GetSize()) ascend_emu::unsupported("GetDesc past the end of a list");
        if (!description.shape_) ascend_emu::refuse("GetDesc without SetShapeAddr before it");
        const uint64_t at = 1 + index * description_words();
        description.rank_ = word(at), description.index_ = word(at) >> 32;
        for (uint32_t axis = 0; axis < description.rank_; ++axis) description.shape_[axis] = word(at + 1 + axis);
        description.data_ = GetDataPtr<T>(index);
    }
    uint32_t GetSize() const { return (first_address() - 1) / description_words(); }

private:
    uint64_t word(uint64_t number) const {
        uint64_t value;
        ascend_emu::read_tiling(&value, words_ + number, sizeof(value));
        return value;
    }
    uint64_t first_address() const { return word(0) / sizeof(uint64_t); }
    uint64_t description_words() const {
        const uint32_t rank = word(1);
        bool is_regular = rank > 0;
        for (uint64_t at = 1; is_regular && at < first_address(); at += 1 + uint64_t{rank})
            is_regular = static_cast<uint32_t>(word(at)) == rank;
        if (!is_regular) ascend_emu::unsupported("the size or shapes of a list with no ranks, or with several");
        return 1 + uint64_t{rank};
    }

    uint64_t* words_ = nullptr;
};

}  // namespace AscendC
