"""Which test is generated for an operator."""

import ast

import pytest
from ascend_precision.core.errors import NotChecked
from ascend_precision.projects.default_tests import DefaultTestOptions, generate_test
from ascend_precision.projects.model_files import model_of
from support.trees import SAMPLES, copy_sample, extension_files, only_operator, write_tree

MODEL = "class Model: pass\n"


def generated_for(root, **request):
    return generate_test(only_operator(root), DefaultTestOptions(**request))


def strings_in(test):
    return {node.value for node in ast.walk(ast.parse(test.text)) if isinstance(node, ast.Constant)}


@pytest.mark.parametrize(
    ("sample", "files"), [("direct", ["model.py", "model_new.py"]), ("bundles", ["reference/leaky.py", "leaky.txt"])]
)
def test_both_models_are_found(sample, files):
    assert {str(SAMPLES / sample / name) for name in files} <= strings_in(generated_for(SAMPLES / sample))


def test_a_model_new_that_calls_another_operator_is_not_taken(tmp_path):
    root = write_tree(copy_sample("direct", tmp_path), {"model_new.py": "class ModelNew: pass\n"})
    assert generated_for(root) is None
    with pytest.raises(NotChecked, match="No class ModelNew that calls run_halves"):
        generated_for(root, models=root / "model.py")


def test_a_bundle_does_not_take_the_model_of_its_neighbour(tmp_path):
    root = copy_sample("bundles", tmp_path)
    (root / "reference/leaky.py").rename(root / "other.py")
    with pytest.raises(NotChecked, match=r"No class Model, with get_inputs, was found for leaky\. "):
        generated_for(root)


def test_a_given_folder_is_searched_for_the_operators_name(tmp_path):
    files = extension_files("scale") | {"tasks/level1/scale.py": MODEL, "tasks/level1/other.py": MODEL}
    operator = only_operator(write_tree(tmp_path.resolve(), files))
    assert model_of(operator, None) is None
    assert model_of(operator, tmp_path / "tasks") == tmp_path.resolve() / "tasks/level1/scale.py"


def test_each_run_of_a_program_is_a_test(tmp_path):
    root = write_tree(copy_sample("program", tmp_path), {"run.sh": "./demo small\n./demo large\n"})
    test = generated_for(root)
    functions = [node.name for node in ast.parse(test.text).body if isinstance(node, ast.FunctionDef)]
    assert functions == ["test_program", "test_program_run_2"]
    assert {"small", "large"} <= strings_in(test)


def test_what_the_user_gives_stays_text_in_the_generated_test():
    awkward = "'); raise SystemExit #\n"
    test = generated_for(SAMPLES / "defined", function="reference.py:biased", attributes={"mode": awkward})
    assert {"row_bias", "reference.py:biased", awkward} <= strings_in(test)


@pytest.mark.parametrize(("sample", "said"), [("direct", "ModelNew gives"), ("defined", "needs --reference")])
def test_attributes_need_a_reference_and_no_model_new(sample, said):
    with pytest.raises(NotChecked, match=said):
        generated_for(SAMPLES / sample, attributes={"factor": "2"})
