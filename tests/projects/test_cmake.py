"""The CMake reader against CMake itself, on seeded random projects."""

import json
import random
import shlex
import subprocess
from pathlib import Path

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.projects.cmake.project import CMakeProject

NAMES = ("A", "B", "C", "D", "GIVEN")
VALUES = ("ON", "off", "1", "0", "2", "10", "y", "1.10", "1.2", "x-NOTFOUND", "A", "B", "ascend910b", '""', '"A;2"')


class Writer:
    def __init__(self, seed, root):
        self.random, self.root, self.count = random.Random(seed), root, 0

    def pick(self, *choices):
        return self.random.choice(choices)

    def operand(self):
        name = self.pick(*NAMES)
        return self.pick(name, name, f'"{name}"', f'"${{{name}}}"', self.pick(*VALUES))

    def condition(self, depth=0):
        def term():
            if depth < 2 and self.random.random() < 0.3:
                return f"({self.condition(depth + 1)})"
            order = self.pick("", "STR", "VERSION_") + self.pick("EQUAL", "LESS", "GREATER", "GREATER_EQUAL")
            return self.pick(
                self.operand(),
                self.operand(),
                f"DEFINED {self.pick(*NAMES)}",
                f"{self.operand()} {order} {self.operand()}",
                f'{self.operand()} MATCHES "{self.pick("^[0-9]+$", "910(b|c)", "1{1}", "^(ON|y)")}"',
                f"{self.operand()} IN_LIST {self.pick(*NAMES)}",
            )

        terms = [self.pick("", "NOT ") + term() for _ in range(self.pick(1, 2, 2, 3, 5))]
        return terms[0] + "".join(f" {self.pick('AND', 'OR')} {other}" for other in terms[1:])

    def statement(self, folder, depth):
        self.count += 1
        number, name, value = self.count, self.pick(*NAMES), self.pick(*VALUES)
        kind = self.random.randrange(12 if depth < 3 else 6)
        if kind < 3:
            return self.pick(
                f"set({name} {value})",
                f"SET({name} {value})  # a comment (with a bracket",
                f'set({name} {value} CACHE STRING ""{self.pick("", " FORCE")})',
                f'set({name} "${{{self.pick(*NAMES)}}}" PARENT_SCOPE)',
                f'option({name} "help"{self.pick("", " ON")})',
                f"unset({name})",
                f"list(APPEND {name} 2)",
                f"list(LENGTH {self.pick(*NAMES)} {name})",
                f'string(TOUPPER "${{{name}}}" {name})',
                f'math(EXPR {name} "({number} - 90) / 7 % 4")',
                f"#[[ set({name} hidden)\n]]",
            )
        if kind < 6:
            return self.pick(
                f"add_definitions(-DM{number})",
                f"add_compile_definitions(M{number})",
                f"add_compile_options(-DM{number})",
                f"include_directories(${{CMAKE_CURRENT_LIST_DIR}}/i{number})",
                f'set(CMAKE_CXX_FLAGS "${{CMAKE_CXX_FLAGS}} -DM{number}")',
                f'string(REPLACE ";" "_" T "${{{name}}}")\nadd_compile_definitions(M{number}=_${{T}})',
                f'add_compile_definitions("$<$<BOOL:${{{name}}}>:M{number}>")',
                f"target_compile_definitions(shared INTERFACE M{number})",
            )
        if kind < 9:
            first, second, third = (self.block(folder, depth + 1) for _ in range(3))
            return f"if({self.condition()})\n{first}\nelseif({self.condition()})\n{second}\nelse()\n{third}\nendif()"
        if kind == 9:
            self.folder(folder / f"sub{number}", depth + 1)
            return f"add_subdirectory(sub{number})"
        body = self.block(folder, depth + 1)
        if kind == 10:
            (folder / f"part{number}.cmake").write_text(f"{body}\nif({self.condition()})\nreturn()\nendif()\nset(A 1)")
            return f"include(part{number}.cmake)"
        word = self.pick("function", "macro")
        loop = f"foreach(item IN ITEMS ${{ARGN}})\nadd_definitions(-DM{number}_${{item}}_${{first}})\nendforeach()"
        return f"{word}(f{number} first)\n{body}\n{loop}\nend{word}()\nf{number}(p q r)"

    def block(self, folder, depth, length=2):
        return "\n".join(self.statement(folder, depth) for _ in range(length))

    def folder(self, folder, depth, opening=""):
        folder.mkdir(exist_ok=True)
        (folder / "kernel.cpp").touch()
        target = f"add_library({folder.name} OBJECT kernel.cpp)\ntarget_link_libraries({folder.name} PRIVATE shared)"
        before, after = (self.block(folder, depth, 3 if depth else 20) for _ in range(2))
        (folder / "CMakeLists.txt").write_text(f"{opening}{before}\n{target}\n{after}\n")


@pytest.mark.parametrize("seed", range(6))
def test_each_source_gets_the_flags_that_cmake_gives_it(seed, tmp_path):
    root = tmp_path / "top"
    version = ("3.10", "3.16", "3.21")[seed % 3]
    opening = f"cmake_minimum_required(VERSION {version})\nproject(top CXX)\nadd_library(shared INTERFACE)\n"
    Writer(seed, root).folder(root, 0, opening)
    options = ["-DGIVEN=ON", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_CXX_COMPILER_FORCED=ON"]
    done = subprocess.run(["cmake", "-S", root, "-B", tmp_path / "build", *options], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    ours = CMakeProject(root, "Ascend910B1", {"GIVEN": "ON"})
    entries = json.loads((tmp_path / "build/compile_commands.json").read_text())
    assert len(entries) == len(ours.targets) - 1
    for entry in entries:
        words, flags = shlex.split(entry["command"]), ours.flags_for(Path(entry["file"]))
        assert set(flags.defines) == {word[2:] for word in words if word.startswith("-D")}
        assert flags.include_dirs == [Path(word[2:]) for word in words if word.startswith("-I")]


def test_conditions_hold_where_cmake_says_so(tmp_path):
    writer, lines = Writer(0, tmp_path), ["cmake_minimum_required(VERSION 3.16)"]
    for number in range(2000):
        lines.append(f"set({writer.pick(*NAMES)} {writer.pick('', *VALUES)})")
        lines.append(f"if({writer.condition()})\nlist(APPEND HELD M{number})\nendif()")
    (tmp_path / "script.cmake").write_text("\n".join([*lines, 'message("${HELD}")']))
    (tmp_path / "CMakeLists.txt").write_text("\n".join([*lines, "add_compile_definitions(${HELD})"]))
    held = subprocess.run(["cmake", "-P", tmp_path / "script.cmake"], capture_output=True, text=True, check=True).stderr
    differing = set(held.strip().split(";")) ^ set(
        CMakeProject(tmp_path, "Ascend910B1").flags_for(tmp_path / "a.cpp").defines
    )
    assert [lines[2 + 2 * int(name[1:])] for name in differing] == []


def test_the_toolkits_options_reach_only_their_own_kernel_and_chip(tmp_path):
    (tmp_path / "op_kernel").mkdir()
    (tmp_path / "CMakeLists.txt").write_text("add_subdirectory(op_kernel)")
    (tmp_path / "op_kernel/CMakeLists.txt").write_text(
        """
        execute_process(COMMAND probe OUTPUT_VARIABLE WIDTH)
        add_ops_compile_options(ALL OPTIONS -DEVERY -DWIDTH=${WIDTH})
        add_ops_compile_options(AddCustom COMPUTE_UNIT Ascend910B OPTIONS -DOWN)
        add_ops_compile_options(AddCustom COMPUTE_UNIT Ascend310P OPTIONS -DOTHER_CHIP)
        """
    )
    project = CMakeProject(tmp_path, "Ascend910B1")
    names = ("op_kernel/add_custom.cpp", "op_kernel/sub_custom.cpp", "op_host/add_custom.cpp")
    assert [project.flags_for(tmp_path / name).defines for name in names] == [["EVERY", "OWN"], ["EVERY"], []]


def test_files_that_never_end_are_left_or_refused(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("while(1)\nendwhile()\ninclude(CMakeLists.txt)\nadd_definitions(-DX)")
    assert CMakeProject(tmp_path, "Ascend910B1").flags_for(tmp_path / "a.cpp").defines == ["X"]
    (tmp_path / "CMakeLists.txt").write_text('set(A a)\nwhile(1)\nset(A "${A}${A}")\nendwhile()')
    with pytest.raises(NotChecked, match="limit"):
        CMakeProject(tmp_path, "Ascend910B1")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk"])
def test_a_file_is_read_in_its_own_encoding_and_with_any_line_ends(tmp_path, encoding):
    """In GBK the second byte of 誠 is a backslash, which must not escape the quote after it."""
    text = 'set(NOTE "真誠")\r\ninclude_directories(头文件)\r\nadd_definitions("-DWIDTH=\\\r\n8")\r\n'
    (tmp_path / "CMakeLists.txt").write_bytes(text.encode(encoding))
    flags = CMakeProject(tmp_path, "Ascend910B1").flags_for(tmp_path / "a.cpp")
    assert (flags.include_dirs, flags.defines) == ([tmp_path / "头文件"], ["WIDTH=8"])
