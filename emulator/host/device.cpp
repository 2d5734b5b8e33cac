// The `npu` torch device: tensors in the engine's memory, and torch's CPU kernels for built-in operators.
#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_to_copy_native.h>
#include <ATen/ops/clone_native.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <chrono>
#include <cstring>
#include <map>

#include "ascend_emu/host_abi.h"
#include "include/ascend_emu_host/binding.h"
#include "include/ascend_emu_host/task_queue.h"

namespace {

namespace task_queue = ascend_emu::task_queue;

const c10::Device kDevice(c10::DeviceType::PrivateUse1, 0);
constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

void release(void* memory) {
    task_queue::released(memory);
    ascend_emu::release(memory);
}

struct DeviceAllocator final : c10::Allocator {
    c10::DataPtr allocate(size_t bytes) override {
        void* memory = bytes ? ascend_emu::allocate(bytes) : nullptr;
        if (!memory && bytes) ascend_emu::out_of_memory(bytes);
        if (memory) task_queue::allocated(memory, bytes);
        return {memory, memory, &release, kDevice};
    }
    c10::DeleterFnPtr raw_deleter() const override { return &release; }
    void copy_data(void* to, const void* from, size_t bytes) const override { std::memcpy(to, from, bytes); }
} device_allocator;

using Moment = std::chrono::steady_clock::time_point;

// Every card index means the one emulated card.
struct DeviceGuard final : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override { return kDevice.type(); }
    c10::Device exchangeDevice(c10::Device) const override { return kDevice; }
    c10::Device getDevice() const override { return kDevice; }
    void setDevice(c10::Device) const override {}
    void uncheckedSetDevice(c10::Device) const noexcept override {}
    c10::Stream getStream(c10::Device) const noexcept override { return c10::Stream(c10::Stream::DEFAULT, kDevice); }
    c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
    c10::Stream exchangeStream(c10::Stream stream) const noexcept override { return stream; }
    c10::DeviceIndex deviceCount() const noexcept override { return 1; }
    void record(void** event, const c10::Stream&, const c10::DeviceIndex, const c10::EventFlag) const override {
        delete static_cast<Moment*>(*event);
        *event = new Moment(std::chrono::steady_clock::now());
    }
    void block(void*, const c10::Stream&) const override {}
    bool queryEvent(void*) const override { return true; }
    bool queryStream(const c10::Stream&) const override { return true; }
    void synchronizeStream(const c10::Stream&) const override { task_queue::drain(); }
    void synchronizeEvent(void*) const override { task_queue::drain(); }
    c10::Stream getNewStream(c10::Device device, int) const override { return getStream(device); }
    c10::Stream getStreamFromGlobalPool(c10::Device device, bool) const override { return getStream(device); }
    void destroyEvent(void* event, const c10::DeviceIndex) const noexcept override {
        delete static_cast<Moment*>(event);
    }
    double elapsedTime(void* start, void* end, const c10::DeviceIndex) const override {
        return std::chrono::duration<double, std::milli>(*static_cast<Moment*>(end) - *static_cast<Moment*>(start))
            .count();
    }
    // torch has this from 2.6, hence no `override`.
    void synchronizeDevice(const c10::DeviceIndex) const { task_queue::drain(); }
};

// Which of these are virtual depends on the version of torch, hence no `override`.
struct Hooks final : at::PrivateUse1HooksInterface {
    bool isBuilt() const { return true; }
    bool isAvailable() const { return true; }
    bool hasPrimaryContext(c10::DeviceIndex) const { return true; }
    c10::Allocator* getPinnedMemoryAllocator() const { return c10::GetCPUAllocator(); }
};

void grow_storage(const c10::Storage& storage, size_t bytes) {
    if (bytes <= storage.nbytes()) return;
    c10::DataPtr larger = device_allocator.allocate(bytes);
    if (storage.nbytes()) std::memcpy(larger.get(), storage.data(), storage.nbytes());
    storage.set_data_ptr_noswap(std::move(larger));
    storage.set_nbytes(bytes);
}

at::Tensor on_cpu(const at::Tensor& tensor) {
    if (!tensor.device().is_privateuseone()) return tensor;
    at::Tensor alias =
        at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), tensor.options().device(at::kCPU));
    alias._set_conj(tensor.is_conj());
    alias._set_neg(tensor.is_neg());
    return alias;
}

// torch_npu keeps a tensor's format in its storage, and bindings that carry a copy of this class read it there.
struct DescribedStorage final : c10::StorageImpl {
    using c10::StorageImpl::StorageImpl;

    struct {
        c10::SmallVector<int64_t, 5> base_sizes, base_strides, storage_sizes;
        int64_t base_offset = 0;
        char base_type = 0;
        int origin_format = 2, format = 2;  // ND
        caffe2::TypeMeta type = caffe2::TypeMeta::Make<uint8_t>();
    } description;
};

constexpr int kFractalNz = 29;

DescribedStorage* in_fractals(const c10::TensorImpl& tensor) {
    auto* storage =
        tensor.has_storage() ? dynamic_cast<DescribedStorage*>(tensor.storage().unsafeGetStorageImpl()) : nullptr;
    return storage && storage->description.format == kFractalNz ? storage : nullptr;
}

// A tensor in FRACTAL_NZ has the sizes and strides of its matrices, and only its storage is in fractals. This returns
// its values on the CPU, as torch's own operators see them.
at::Tensor values_of(const at::Tensor& tensor) {
    const DescribedStorage* storage = in_fractals(*tensor.unsafeGetTensorImpl());
    if (!storage) return on_cpu(tensor);
    const auto& described = storage->description;
    const at::TensorOptions options = at::TensorOptions(at::kCPU).dtype(described.type);
    const at::Tensor fractals = at::from_blob(const_cast<void*>(storage->data()), described.storage_sizes, options);
    const at::Tensor padded = fractals.movedim(-4, -2).flatten(-2).flatten(-3, -2);
    const at::Tensor plain = at::zeros({fractals.numel()}, options),
                     matrices = plain.as_strided(described.base_sizes, described.base_strides);
    matrices.copy_(padded.narrow(-2, 0, matrices.size(-2)).narrow(-1, 0, matrices.size(-1)));
    return at::empty({0}, options.dtype(tensor.dtype()))
        .set_(plain.storage(), tensor.storage_offset(), tensor.sizes(), tensor.strides());
}

at::Tensor with_described_storage(at::Tensor tensor) {
    c10::StorageImpl* plain = tensor.storage().unsafeGetStorageImpl();
    const size_t bytes = plain->nbytes();
    tensor.unsafeGetTensorImpl()->set_storage_keep_dtype(c10::Storage(c10::make_intrusive<DescribedStorage>(
        c10::StorageImpl::use_byte_size_t(), bytes, plain->set_data_ptr({}), &device_allocator, true)));
    return tensor;
}

at::Tensor empty_tensor(at::IntArrayRef size, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                        std::optional<at::Device>, std::optional<bool>, std::optional<at::MemoryFormat> format) {
    return with_described_storage(
        at::detail::empty_generic(size, &device_allocator, kKeys, c10::dtype_or_default(dtype), format));
}

at::Tensor empty_strided(at::IntArrayRef size, at::IntArrayRef stride, std::optional<at::ScalarType> dtype,
                         std::optional<at::Layout>, std::optional<at::Device>, std::optional<bool>) {
    return with_described_storage(
        at::detail::empty_strided_generic(size, stride, &device_allocator, kKeys, c10::dtype_or_default(dtype)));
}

const at::Tensor& resize(const at::Tensor& self, at::IntArrayRef size, std::optional<at::MemoryFormat> format) {
    if (self.sizes() != size) {
        self.unsafeGetTensorImpl()->set_sizes_contiguous(size);
        grow_storage(self.storage(), (self.storage_offset() + self.numel()) * self.element_size());
    }
    if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
    return self;
}

at::Tensor& set_storage(at::Tensor& self, at::Storage storage, int64_t offset, at::IntArrayRef size,
                        at::IntArrayRef stride) {
    c10::TensorImpl* tensor = self.unsafeGetTensorImpl();
    tensor->set_storage_keep_dtype(std::move(storage));
    tensor->set_storage_offset(offset);
    stride.size() == size.size() ? tensor->set_sizes_and_strides(size, stride) : tensor->set_sizes_contiguous(size);
    grow_storage(self.storage(),
                 at::detail::computeStorageNbytes(self.sizes(), self.strides(), self.element_size(), offset));
    return self;
}

at::Tensor& set_whole_storage(at::Tensor& self, at::Storage storage) {
    const auto elements = static_cast<int64_t>(storage.nbytes() / self.element_size());
    return set_storage(self, std::move(storage), 0, {elements}, {});
}

void touch(const char* task, const at::Tensor& tensor, bool writes) {
    if (tensor.defined() && tensor.is_privateuseone() && tensor.has_storage() && tensor.numel())
        task_queue::touch(task, tensor.storage().data(), writes);
}

void touch_all(const char* task, const c10::IValue& value, bool writes) {
    if (value.isTensor()) touch(task, value.toTensor(), writes);
    if (!value.isList()) return;
    for (const c10::IValue& item : value.toListRef()) touch_all(task, item, writes);
}

// A blocking copy to or from the host waits for the task queue. Any other joins it.
at::Tensor copy_from(const at::Tensor& source, const at::Tensor& target, bool non_blocking) {
    if (!target.numel()) return target;
    if (in_fractals(*target.unsafeGetTensorImpl())) ascend_emu::not_built("a change to a tensor in FRACTAL_NZ");
    // On a device such a copy may keep the format.
    if (in_fractals(*source.unsafeGetTensorImpl()) && target.is_privateuseone())
        ascend_emu::not_built("a copy within the device of a tensor in FRACTAL_NZ");
    on_cpu(target).copy_(values_of(source));
    if (non_blocking || source.device().type() == target.device().type()) {
        touch("aten::copy_", source, false);
        touch("aten::copy_", target, true);
    } else {
        task_queue::drain();
    }
    return target;
}

at::Tensor copy_from_and_resize(const at::Tensor& source, const at::Tensor& target) {
    return copy_from(source, target.resize_(source.sizes()), false);
}

// Up to its release 26.0, every tensor that torch_npu makes from another is contiguous, whatever the model's strides.
// From 26.1 they keep the strides. Operators rely on the two agreeing, so all of these follow the former.
at::Tensor empty_like(const at::Tensor& self, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                      std::optional<at::Device> device, std::optional<bool>, std::optional<at::MemoryFormat>) {
    return at::empty(self.sizes(),
                     self.options().dtype(dtype.value_or(self.scalar_type())).device(device.value_or(self.device())));
}

at::Tensor to_copy(const at::Tensor& self, std::optional<at::ScalarType> dtype, std::optional<at::Layout> layout,
                   std::optional<at::Device> device, std::optional<bool> pinned, bool non_blocking,
                   std::optional<at::MemoryFormat> format) {
    if (!format && self.is_privateuseone()) format = at::MemoryFormat::Contiguous;
    return at::native::_to_copy(self, dtype, layout, device, pinned, non_blocking, format);
}

at::Tensor contiguous_clone(const at::Tensor& self, std::optional<at::MemoryFormat> format) {
    const bool is_chosen = format && format != at::MemoryFormat::Preserve;
    return at::native::clone(self, is_chosen ? format : at::MemoryFormat::Contiguous);
}

void make_results_contiguous(const c10::FunctionSchema& schema, torch::jit::Stack& stack) {
    auto result = stack.end() - schema.returns().size();
    for (const c10::Argument& declared : schema.returns()) {
        const bool is_new = !declared.alias_info() && result->isTensor() && result->toTensor().defined();
        if (is_new && result->toTensor().layout() == at::kStrided) *result = result->toTensor().contiguous();
        ++result;
    }
}

// torch's generic kernel of an operator such as `add` gives the result the strides of the operands.
void through_generic_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutogradNonFunctional, *stack);
    make_results_contiguous(op.schema(), *stack);
}

at::Scalar read_scalar(const at::Tensor& self) {
    task_queue::drain();
    return values_of(self).item();
}

void record_stream(at::Tensor&, at::Stream) {}

at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight, const std::optional<at::Tensor>& bias,
                       at::IntArrayRef stride, at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
                       at::IntArrayRef output_padding, int64_t groups) {
    const auto cpu_bias = bias && bias->defined() ? std::optional(on_cpu(*bias)) : std::nullopt;
    const at::Tensor result = at::convolution(values_of(input), values_of(weight), cpu_bias, stride, padding, dilation,
                                              transposed, output_padding, groups);
    return result.contiguous().to(kDevice, result.scalar_type(), /*non_blocking=*/true);
}

// A view's CPU kernel only rearranges metadata, so it serves any device.
void view_through_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

// Indexing is tagged as having a shape that depends on values, but has one only with a mask.
bool is_gather(const std::string& name, const torch::jit::Stack& arguments) {
    if (name != "aten::index") return false;
    const auto indices = arguments[1].toListRef();
    return std::none_of(indices.begin(), indices.end(), [](const c10::IValue& index) {
        return index.isTensor() && index.toTensor().defined() && index.toTensor().element_size() == 1;
    });
}

// Unlike the CPU, the device draws random numbers into a tensor of integers. It draws reals and converts them.
bool draw_integers(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const std::string& name = op.schema().name();
    if (name != "aten::normal_" && name != "aten::uniform_") return false;
    c10::IValue& self = *(stack->end() - op.schema().arguments().size());
    const at::Tensor integers = self.toTensor();
    if (!at::isIntegralType(integers.scalar_type(), /*includeBool=*/true)) return false;
    self = integers.new_empty(integers.sizes(), at::TensorOptions(at::kCPU).dtype(at::kFloat));
    op.callBoxed(stack);
    stack->back() = integers.copy_(stack->back().toTensor());
    return true;
}

// A device keeps equal keys in their order even when it is not asked to, and bindings rely on that.
void make_sort_stable(const c10::FunctionSchema& schema, torch::jit::Stack& stack) {
    if (schema.name() != "aten::sort") return;
    if (const auto place = schema.argumentIndexWithName("stable"))
        *(stack.end() - schema.arguments().size() + *place) = true;
}

// A device's own products run on the Cube too, and tests expect a kernel to match them to the last bit of a half.
bool multiply_on_cube(const c10::FunctionSchema& schema, torch::jit::Stack& stack) {
    if ((schema.name() != "aten::mm" && schema.name() != "aten::bmm") || schema.overload_name() != "out") return false;
    const at::Tensor a = stack.end()[-3].toTensor(), b = stack.end()[-2].toTensor(), out = stack.back().toTensor();
    const int64_t axes = schema.name() == "aten::mm" ? 2 : 3;
    const at::ScalarType type = a.scalar_type();
    const bool are_halves = (type == at::kHalf || type == at::kBFloat16) && b.dtype() == type && out.dtype() == type;
    if (!are_halves || a.dim() != axes || b.dim() != axes || !a.numel() || !b.numel()) return false;
    if (a.size(-1) != b.size(-2) || (axes == 3 && a.size(0) != b.size(0))) return false;

    const int64_t rows = a.size(-2), columns = b.size(-1), depth = a.size(-1);
    const at::Tensor left = on_cpu(a).to(at::kFloat).contiguous(), right = on_cpu(b).to(at::kFloat).contiguous();
    std::vector<int64_t> sizes = a.sizes().vec();
    sizes.back() = columns;
    const at::Tensor product = at::empty(sizes, left.options());
    for (int64_t batch = 0; batch < a.numel() / (rows * depth); ++batch) {
        ascend_emu::multiply_as_cube(left.data_ptr<float>() + batch * rows * depth,
                                     right.data_ptr<float>() + batch * depth * columns,
                                     product.data_ptr<float>() + batch * rows * columns, rows, columns, depth);
    }
    on_cpu(out.resize_(sizes)).copy_(product);
    torch::jit::drop(stack, schema.arguments().size());
    stack.push_back(out);
    return true;
}

// Only torch's own operators may run on the CPU. Doing so for the user's would test no kernel.
void fall_back_to_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    const std::string& name = op.schema().name();
    if (name.rfind("aten::", 0) != 0 && !op.hasKernelForDispatchKey(c10::DispatchKey::CPU))
        ascend_emu::not_built(name.c_str());
    if (draw_integers(op, stack)) return;
    const c10::FunctionSchema& schema = op.schema();
    make_sort_stable(schema, *stack);
    const torch::jit::Stack arguments(stack->end() - schema.arguments().size(), stack->end());
    {
        const task_queue::InTask task;
        if (!multiply_on_cube(schema, *stack)) at::native::cpu_fallback(op, stack);
        make_results_contiguous(schema, *stack);
    }
    // The host waits for a value, and for a result whose shape depends on values.
    if (op.hasTag(at::Tag::data_dependent_output) ||
        (op.hasTag(at::Tag::dynamic_output_shape) && !is_gather(name, arguments)))
        return task_queue::drain();
    for (size_t i = 0; i < arguments.size(); ++i) {
        const c10::AliasInfo* alias = schema.arguments()[i].alias_info();
        touch_all(name.c_str(), arguments[i], alias && alias->isWrite());
    }
    for (const c10::IValue& result : torch::jit::last(*stack, schema.returns().size()))
        touch_all(name.c_str(), result, true);
}

struct BoundKernel final : c10::OperatorKernel {
    explicit BoundKernel(const ascend_emu::BoundFunction& bound) : function(bound) {}
    void operator()(const c10::OperatorHandle&, c10::DispatchKeySet, torch::jit::Stack* stack) {
        function.call(*stack);
    }
    ascend_emu::BoundFunction function;
};

const bool kRegistered = [] {
    c10::SetAllocator(kDevice.type(), &device_allocator);
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    return true;
}();

}  // namespace

// The module's name is the operator's namespace. The stand-in torch_npu knows such a module by its `is_bound`.
void ascend_emu::bind(const BoundFunction& function) {
    static auto& libraries = *new std::map<std::string, torch::Library>;
    static std::map<std::string, int> overloads;
    auto [entry, is_new] =
        libraries.try_emplace(function.module, torch::Library::FRAGMENT, function.module, std::nullopt, __FILE__, 0);
    torch::Library& library = entry->second;
    if (is_new) library.def("is_bound() -> ()");

    const int earlier = overloads[function.module + function.name]++;
    const std::string name = function.name + (earlier ? ".overload" + std::to_string(earlier) : "");
    std::string declared;
    for (size_t i = 0; i < function.parameters.size(); ++i) {
        const BoundParameter& parameter = function.parameters[i];
        declared += (i ? ", " : "") + parameter.type + " ";
        declared += parameter.name.empty() ? "argument" + std::to_string(i) : parameter.name;
    }
    const c10::FunctionSchema schema = torch::jit::parseSchema(name + "(" + declared + ") -> " + function.result);
    std::vector<c10::Argument> arguments;
    for (const c10::Argument& plain : schema.arguments()) {
        const auto& fallback = function.parameters[arguments.size()].fallback;
        arguments.emplace_back(plain.name(), plain.type(), plain.real_type(), std::nullopt, fallback);
    }
    library.def(schema.cloneWithArguments(arguments));
    library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunctor(std::make_unique<BoundKernel>(function)));
}

extern "C" __attribute__((visibility("default"))) bool ascend_emu_is_in_fractals(const c10::TensorImpl* tensor) {
    return in_fractals(*tensor);
}

// `matrices` is a new view of the storage of `fractals`, and from now on stands for what they hold.
extern "C" __attribute__((visibility("default"))) void ascend_emu_describe_fractals(const c10::TensorImpl* matrices,
                                                                                    const c10::TensorImpl* fractals) {
    auto& described = static_cast<DescribedStorage*>(fractals->storage().unsafeGetStorageImpl())->description;
    described.base_sizes.assign(matrices->sizes().begin(), matrices->sizes().end());
    described.base_strides.assign(matrices->strides().begin(), matrices->strides().end());
    described.storage_sizes.assign(fractals->sizes().begin(), fractals->sizes().end());
    described.type = fractals->dtype();
    described.format = kFractalNz;
}

C10_REGISTER_GUARD_IMPL(PrivateUse1, DeviceGuard);

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
    m.impl("empty.memory_format", &empty_tensor);
    m.impl("empty_strided", &empty_strided);
    m.impl("resize_", &resize);
    m.impl("set_.source_Storage", &set_whole_storage);
    m.impl("set_.source_Storage_storage_offset", &set_storage);
    m.impl("_copy_from", &copy_from);
    m.impl("_copy_from_and_resize", &copy_from_and_resize);
    m.impl("empty_like", &empty_like);
    m.impl("_to_copy", &to_copy);
    m.impl("clone", &contiguous_clone);
    m.impl("_local_scalar_dense", &read_scalar);
    m.impl("record_stream", &record_stream);
    m.impl("convolution_overrideable", &convolution);
    for (const char* view : {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex"}) {
        m.impl(view, torch::CppFunction::makeFromBoxedFunction<&view_through_cpu_kernel>());
    }
    for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
        const auto op = c10::Dispatcher::singleton().findSchema(name);
        if (op && name.getNamespace() == "aten" && !op->schema().is_mutable() &&
            op->hasKernelForDispatchKey(c10::DispatchKey::CompositeExplicitAutogradNonFunctional) &&
            op->hasKernelForDispatchKey(c10::DispatchKey::CPU))
            m.impl(c10::toString(name).c_str(), torch::CppFunction::makeFromBoxedFunction<&through_generic_kernel>());
    }
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, m) { m.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back_to_cpu>()); }

// Older releases of torch leave it to the device to pass operators without a derivative on to their kernels.
TORCH_LIBRARY_IMPL(_, AutogradPrivateUse1, m) {
    if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(c10::DispatchKey::AutogradPrivateUse1))
        m.fallback(torch::CppFunction::makeFallthrough());
}
