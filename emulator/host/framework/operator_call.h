// One call of a registered operator: its own inference and tiling run, and its kernel is launched.
#pragma once

#include "../../engine/json.h"
#include "arguments.h"

namespace ascend_emu {

std::shared_ptr<void> device_memory(size_t bytes);
// Copies between views of as many elements, and converts each if their types differ.
void copy_elements(const aclTensor& from, const aclTensor& to);
Json describe(const gert::Tensor& tensor);
Json describe(const Attribute& attribute);

class OperatorCall {
public:
    explicit OperatorCall(const char* name);

    // These take the arguments of the generated aclnn function, and move `words` past them.
    void take_inputs_and_attributes(const uint64_t*& words, const double* reals);
    void take_outputs(const uint64_t*& words);
    // Returns false if the operator says nothing of its outputs' shapes.
    bool infer_outputs();
    void infer_shapes();
    void run_tiling(const std::vector<Misreading>& misreadings);
    void launch_kernel(void* workspace) const;
    char* own_memory(size_t bytes);

    const Prototype& prototype;
    const ops::OpDef& definition;
    gert::TilingContext context;

private:
    std::vector<gert::Tensor> take_input(const ops::OpParamDef& input, uint64_t word);
    gert::Tensor as_the_kernel_takes(const aclTensor& tensor, const ops::OpParamDef& parameter);
    gert::Tensor from_scalars(const std::vector<const aclScalar*>& scalars, const ops::OpParamDef& input);
    size_t matching_combination() const;
    void judge(const std::vector<Misreading>& misreadings, const Functions& own) const;
    void find_kernel(size_t combination);
    const void* table_of(const std::vector<gert::Tensor>& tensors);
    Json described() const;
    template <typename Context>
    void infer(ge::graphStatus (*function)(Context*), const char* failure);

    bool has_work_ = false;
    std::string kernel_;
    std::vector<std::shared_ptr<void>> owned_;
    std::vector<const void*> addresses_;  // one for each input and output
    const void* tiling_ = nullptr;
    // Inputs with strides, and the contiguous copies that are made of them just before the launch.
    std::vector<std::pair<aclTensor, aclTensor>> copies_;
};

}  // namespace ascend_emu
