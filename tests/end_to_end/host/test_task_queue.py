"""torch_npu's task queue: one host with many ways to launch, of which the marked ones race on a device."""

from support.projects import Project

KERNEL = """#include "kernel_operator.h"
extern "C" __global__ __aicore__ void twice(GM_ADDR x, GM_ADDR y) {
    AscendC::GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x);
    to.SetGlobalBuffer((__gm__ float*)y);
    for (int i = 0; i < 16; ++i) to.SetValue(i, 2 * from.GetValue(i));
}
"""
OPENING = """#include <ATen/ATen.h>
#include <torch/library.h>
#include "aclrtlaunch_twice.h"
#include "torch_npu/csrc/framework/OpCommand.h"
#include "tiling/platform/platform_ascendc.h"
using at_npu::native::OpCommand;
static c10_npu::NPUStream now() { return c10_npu::getCurrentNPUStream(); }
static void launch(aclrtStream stream, const at::Tensor& x, const at::Tensor& y) {
    ACLRT_LAUNCH_KERNEL(twice)(1, stream, x.data_ptr(), y.data_ptr());  // stream_fetched_too_early
}
static void queue(at::Tensor x, at::Tensor y) {
    OpCommand::RunOpApi("twice", [x, y, stream = now().stream(false)] { launch(stream, x, y); return 0; });
}
static void queue_borrowing(const at::Tensor& given, const at::Tensor& y) {
    at::Tensor x = given;
    OpCommand::RunOpApi("twice", [&] { launch(nullptr, x, y); return 0; });  // helper_returns_before_the_wait
}
"""
# Each is the body of a function with the input `x` and a fresh output `y`, and what its line is to get.
WAYS = {
    "input_from_a_copy": ("auto in = x.clone(); launch(now().stream(false), in, y);", "error"),
    "input_from_arithmetic": ("auto in = x + 0; launch(now().stream(false), in, y);", "error"),
    "input_from_an_index": (
        "auto in = x.index({at::arange(16, x.options().dtype(at::kLong))}); launch(now().stream(false), in, y);",
        "error",
    ),
    "input_from_an_upload": (
        "auto in = x.cpu().to(x.device(), at::kFloat, true); launch(now().stream(false), in, y);",
        "error",
    ),
    "input_from_a_handler": (
        "auto in = at::empty_like(x), half = x / 2; now().synchronize(); queue(half, in); "
        "launch(now().stream(false), in, y);",
        "error",
    ),
    "output_zeroed": ("y.zero_(); launch(now().stream(false), x, y);", "error"),
    "output_still_read": ("auto old = y.clone(); launch(now().stream(false), x, y);", "error"),
    "nothing_queued": ("launch(now().stream(false), x, y);", "warning"),
    "both_only_read": (
        "auto other = at::empty_like(x); queue(x, other); launch(now().stream(false), x, y);",
        "warning",
    ),
    "upload_waits": (
        "auto in = x.clone(), table = at::ones({1}).to(x.device()); launch(now().stream(false), in, y);",
        "warning",
    ),
    "item_waits": ("auto in = x.clone(); x.sum().item(); launch(now().stream(false), in, y);", "warning"),
    "stream_waits": ("auto in = x.clone(); launch(now().stream(true), in, y);", None),
    "conversion_waits": ("auto in = x.clone(); launch(now(), in, y);", None),
    "queued_too": ("queue(x.clone(), y);", None),
    "captured_by_reference": (
        'at::Tensor in = x; OpCommand::RunOpApi("twice", [&] { launch(nullptr, in, y); return 0; });',
        "error",
    ),
    "one_of_many_by_reference": (
        "void* from = x.data_ptr(); OpCommand command; command.SetCustomHandler([x, y, &from] { "
        "return (int)ACLRT_LAUNCH_KERNEL(twice)(1, nullptr, from, y.data_ptr()); }); command.Run();",
        "error",
    ),
    "helper_returns_before_the_wait": ("queue_borrowing(x, y); now().synchronize();", "error"),
    "borrowed_until_a_wait": (
        'at::Tensor in = x; OpCommand::RunOpApi("twice", [&] { launch(nullptr, in, y); return 0; }); '
        "now().synchronize();",
        None,
    ),
    "pointer_never_followed": (
        'int n = 1; OpCommand::RunOpApi("twice", [x, y, unused = &n] { launch(nullptr, x, y); return 0; });',
        None,
    ),
    "stream_fetched_too_early": ("auto stream = now().stream(true); launch(stream, x.clone(), y);", "error"),
}
CLOSING = """
at::Tensor twice(const at::Tensor& x, std::string way) {{
    using namespace platform_ascendc;
    TORCH_CHECK(PlatformAscendC().GetSocVersion() == SocVersion::ASCEND910B);
{calls}    TORCH_CHECK(false);
}}
TORCH_LIBRARY(demo, m) {{ m.def("twice(Tensor x, str way) -> Tensor"); }}
TORCH_LIBRARY_IMPL(demo, PrivateUse1, m) {{ m.impl("twice", &twice); }}
"""
TEST = f"""import pytest, torch, torch_npu

@pytest.mark.parametrize("way", {list(WAYS)})
def test_twice(way):
    x = torch.randn(16)
    torch.testing.assert_close(torch.ops.demo.twice(x.npu(), way).cpu(), 2 * x)
"""


def write(root):
    functions = "".join(
        f"static at::Tensor {way}(const at::Tensor& x) {{ auto y = at::empty_like(x); {body} return y; }}  // {way}\n"
        for way, (body, _) in WAYS.items()
    )
    calls = "".join(f'    if (way == "{way}") return {way}(x);\n' for way in WAYS)
    files = {"op_kernel/twice.cpp": KERNEL, "op_host/twice.cpp": OPENING + functions + CLOSING.format(calls=calls)}
    for name, text in (files | {"test/test_twice.py": TEST}).items():
        path = root / "csrc/ops/twice" / name
        path.parent.mkdir(parents=True)
        path.write_text(text)


def test_only_the_launches_that_race_are_errors(tmp_path):
    project = Project(tmp_path / "project", write)
    report = project.report("verify", "twice", "--soc", "910_9392")  # an A3 reports itself as a 910B
    assert (report["exit"], report["tests"]) == (1, {"passed": len(WAYS)}), report["reason"]
    assert {finding["kind"] for finding in report["findings"]} == {"task-queue"}
    found = {project.line(finding).partition("// ")[2]: finding["severity"] for finding in report["findings"]}
    assert found == {way: severity for way, (_, severity) in WAYS.items() if severity}
