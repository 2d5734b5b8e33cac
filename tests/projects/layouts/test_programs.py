"""Which runs and checks a standalone program gets."""

import pytest
from ascend_precision.core.operator import Caller
from ascend_precision.projects.project import Project
from support.trees import SAMPLES, copy_sample, only_operator, write_tree

GENERATE, VERIFY = "scripts/gen_data.py", "scripts/verify_result.py"
TWO_BUILDS = """cmake -DBLOCKS=4 ..
for n in 1 2; do
  python3 ../scripts/gen_data.py $n
  ./demo $n
  python3 ../scripts/verify_result.py y.bin a.bin
  if ! python3 ../scripts/verify_result.py z.bin b.bin; then
    exit 1
  fi
done
cmake -DBLOCKS=8 ..
./demo 3
"""


@pytest.fixture
def root(tmp_path):
    return copy_sample("program", tmp_path)


def runs_of(root):
    first = only_operator(root).default_test
    return [(run.generate, run.arguments, run.verify, *run.more_checks) for run in (first, *first.later)]


def test_it_is_built_and_run_as_its_script_says():
    operator = only_operator(SAMPLES / "program")
    assert (operator.caller, operator.kernels[0].defines) == (Caller.PROGRAM, ("BLOCKS=4",))
    assert runs_of(SAMPLES / "program") == [((GENERATE, "4"), (), (VERIFY, "output/y.bin", "output/golden.bin"))]


def test_it_is_configured_for_the_chip_that_it_runs_on(root):
    build = (root / "CMakeLists.txt").read_text()
    build = build.replace("BLOCKS=${BLOCKS}", "CHIP=${SOC_VERSION} ARCH=${CMAKE_ASC_ARCHITECTURES}")
    script = "cmake -DSOC_VERSION=Ascend310P3 -DCMAKE_ASC_ARCHITECTURES=dav-3510 ..\n./demo\n"
    write_tree(root, {"CMakeLists.txt": build, "run.sh": script})
    assert set(only_operator(root).kernels[0].defines) == {"CHIP=Ascend910B", "ARCH=dav-2201"}


def test_a_given_variable_goes_before_the_scripts():
    (operator,) = Project(SAMPLES / "program", "Ascend910B", {"BLOCKS": "7"}).operators
    assert (operator.kernels[0].defines, operator.default_test.generate) == (("BLOCKS=7",), (GENERATE, "7"))


def test_every_run_and_check_of_the_script_counts_and_of_a_readme_the_first(root):
    (root / "run.sh").write_text(TWO_BUILDS)
    checks = (VERIFY, "y.bin", "a.bin"), (VERIFY, "z.bin", "b.bin")
    assert runs_of(root) == [((GENERATE, n), (n,), *checks) for n in "12"]
    (root / "run.sh").rename(root / "README.md")
    assert runs_of(root) == [((GENERATE, "1"), ("1",), *checks)]


def test_without_instructions_the_scripts_run_with_no_arguments(root):
    (root / "run.sh").unlink()
    assert runs_of(root) == [((GENERATE,), (), (VERIFY,))]


@pytest.mark.parametrize("name", ["run.sh", "README.md"])
def test_instructions_may_be_in_gbk(root, name):
    """In GBK the second byte of 誠 is a backslash, which must not join the next line to the comment."""
    (root / "run.sh").unlink()
    write_tree(root, {name: "# 运行示例，请保持真誠\n./demo 输入\n".encode("gbk")})  # noqa: RUF001
    assert runs_of(root) == [((GENERATE,), ("输入",), (VERIFY,))]
