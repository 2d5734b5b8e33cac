#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <torch/extension.h>

#include "torch_npu/csrc/core/npu/NPUStream.h"

void launch_halves(uint32_t rows, void* stream, uint8_t* x, uint8_t* sum, uint8_t* difference, uint32_t width);

static uint8_t* address(const at::Tensor& tensor) { return static_cast<uint8_t*>(tensor.data_ptr()); }

std::tuple<at::Tensor, at::Tensor> run_halves(const at::Tensor& x, int parts) {
    const int64_t width = x.size(1) / parts;
    TORCH_CHECK(width % 8 == 0 && width <= 4096, "a half must be whole blocks, and fit in UB");
    at::Tensor sum = at::empty({x.size(0), width}, x.options());
    at::Tensor difference = at::empty_like(sum);
    launch_halves(x.size(0), c10_npu::getCurrentNPUStream().stream(true), address(x), address(sum), address(difference),
                  width);
    return {sum, difference};
}

PYBIND11_MODULE(_halves, m) { m.def("run_halves", &run_halves, "", py::arg("x"), py::arg("parts") = 2); }
