"""A bundle's virtual files, which other folders see only through the operator's container."""

import pickle

from ascend_precision.instrument.cpp.program import Program
from ascend_precision.projects.model_files import read_model_source
from ascend_precision.projects.sources import read_sources
from support.trees import SAMPLES, only_operator, open_project, write_tree

ROOT = SAMPLES / "bundles"
DATA = (ROOT / "leaky.txt").read_bytes()


def line_of(code, data=DATA):
    return data[: data.index(code)].count(b"\n") + 1


def real_line(file, code):
    return file.line + line_of(code, file.code) - 1


def test_a_bundle_is_a_registered_operator_in_one_file():
    operator = only_operator(ROOT)
    assert (operator.name, operator.place, operator.definitions) == ("leaky", "leaky.txt", ("LeakyCustom",))
    assert (operator.has_op_def, operator.has_embedded_sources) == (True, True)
    assert read_sources(operator) == {"leaky.txt": DATA}
    assert open_project(ROOT).operator(str(ROOT / "leaky.txt")) == operator
    assert pickle.loads(pickle.dumps(operator)) == operator


def test_a_virtual_file_keeps_its_real_lines_in_any_version():
    (kernel,) = only_operator(ROOT).kernels
    call = b"Min(out, out"
    for data in (DATA, DATA.replace(b"namespace optiling {", b"\n\nnamespace optiling {")):
        assert real_line(kernel.container.file(data, kernel.virtual_name), call) == line_of(call, data)


def test_a_line_directive_of_an_edit_restores_the_users_lines():
    (kernel,) = only_operator(ROOT).kernels
    host_line = b"namespace ops {"
    edited = DATA.replace(host_line, b'int a;\nint b;\n#line %d "leaky.txt"\n%b' % (line_of(host_line), host_line))
    assert real_line(kernel.container.file(edited, kernel.virtual_name), b"Muls(") == line_of(b"Muls(")


def test_the_host_gets_its_tiling_header_and_its_quotes():
    (host,) = only_operator(ROOT).hosts
    assert b'#include "leaky_custom_tiling.h"' in host.code_in(DATA)
    assert b"BEGIN_TILING_DATA_DEF" in host.container.header(DATA, host.virtual_name, "leaky_custom_tiling.h").code
    assert host.container.header(DATA, host.virtual_name, "register/op_def_registry.h") is None


def test_host_and_kernel_code_are_told_apart():
    operator = only_operator(ROOT)
    program = Program(operator, read_sources(operator))
    on_host = {function.name: program.is_host(function.node) for function in program.functions.values()}
    assert (on_host["Tile"], on_host["leaky"], on_host["leaky_custom"]) == (True, True, False)


def test_the_model_keeps_its_lines_also_in_gbk(tmp_path):
    data = DATA.replace(b"import custom_ops_lib", "NAME = '带泄露的激活函数'".encode("gbk"))
    source = read_model_source(write_tree(tmp_path, {"leaky.txt": data}) / "leaky.txt")
    assert source.splitlines()[line_of(b"NAME = ", data) - 1] == "NAME = '带泄露的激活函数'"
