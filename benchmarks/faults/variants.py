"""The benchmark's operators, and the versions of them that are scored."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomllib

HERE = Path(__file__).resolve().parent
PROJECT = HERE / "project"
MUTATIONS = HERE / "mutations.json"
_SEVERAL = {0: 2, 1: 2, 2: 3}  # by an operator's number modulo 3: how many of its mutations go together


@dataclass
class Variant:
    operator: str
    group: str  # correct, mutation, designed or several
    kind: str
    name: str
    files: dict[str, str] = field(default_factory=dict)  # those that differ, by path within the operator
    blamed: set[tuple[str, int]] = field(default_factory=set)

    @property
    def label(self) -> str:
        return f"{self.operator}/{self.name}"

    def write(self, project: Path) -> None:
        shutil.copytree(PROJECT / "csrc", project / "csrc", ignore=shutil.ignore_patterns("ops"))
        shutil.copytree(folder_of(self.operator), folder_of(self.operator, project))
        for name, text in self.files.items():
            (folder_of(self.operator, project) / name).write_text(text)


def folder_of(operator: str, project: Path = PROJECT) -> Path:
    return project / "csrc" / "ops" / operator


def specifications() -> dict[str, dict[str, Any]]:
    return {path.stem: tomllib.loads(path.read_text()) for path in sorted((HERE / "designed").glob("*.toml"))}


def replaced(text: str, edit: dict[str, str]) -> str:
    if text.count(edit["old"]) != 1:
        raise ValueError(f"{edit['file']} must hold this exactly once: {edit['old']}")
    return text.replace(edit["old"], edit["new"])


def _edited(operator: str, edits: list[dict[str, str]]) -> dict[str, str]:
    files: dict[str, str] = {}
    for edit in edits:
        files[edit["file"]] = replaced(files.get(edit["file"]) or _read(operator, edit["file"]), edit)
    return files


def _read(operator: str, name: str) -> str:
    return (folder_of(operator) / name).read_text()


def _statement_lines(text: str, part: str) -> range:
    code = [line.partition("//")[0].strip() for line in text.split("\n")]
    ends = [not line or line[0] == "#" or line[-1] in ";{}:" for line in code]
    first = text.count("\n", 0, text.index(part))
    last = first + part.rstrip("\n").count("\n")
    while first and not ends[first - 1]:
        first -= 1
    while not ends[last]:
        last += 1
    return range(first + 1, last + 2)


def _mutated(operator: str, group: str, kind: str, name: str, mutations: list[dict[str, Any]]) -> Variant:
    """Returns the operator with these mutations. No mutation adds or removes a line, so several can be combined."""
    variant = Variant(operator, group, kind, name)
    for mutation in sorted(mutations, key=lambda mutation: -mutation["start"]):
        file, start, old = mutation["file"], mutation["start"], mutation["old"]
        text = variant.files.get(file) or _read(operator, file)
        if not text.startswith(old, start):
            raise ValueError(f"{operator}/{file} has changed. Run mutate.py {operator} again.")
        variant.files[file] = text[:start] + mutation["new"] + text[start + len(old) :]
        variant.blamed |= {(file, line) for line in mutation["lines"]}
    return variant


def _apart(mutations: list[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    chosen: list[dict[str, Any]] = []
    for mutation in mutations:
        if all(other["file"] != mutation["file"] or not {*other["lines"]} & {*mutation["lines"]} for other in chosen):
            chosen.append(mutation)
    return chosen[:count]


def variants() -> Iterator[Variant]:
    mutations = json.loads(MUTATIONS.read_text())
    for number, (operator, spec) in enumerate(specifications().items()):
        yield Variant(operator, "correct", "as written", "correct")
        for entry in spec["harmless"]:
            yield Variant(operator, "correct", "look-alike", entry["name"], _edited(operator, entry["edits"]))
        for entry in spec["fault"]:
            variant = Variant(operator, "designed", entry["kind"], entry["name"], _edited(operator, entry["edits"]))
            for file, text in ((place["file"], place["text"]) for place in entry["blame"]):
                lines = _statement_lines(variant.files.get(file) or _read(operator, file), text)
                variant.blamed |= {(file, line) for line in lines}
            yield variant
        own = mutations.get(operator, [])
        for index, mutation in enumerate(own):
            yield _mutated(operator, "mutation", mutation["kind"], f"mutation-{index}", [mutation])
        if own:
            count = _SEVERAL[number % 3]
            yield _mutated(operator, "several", f"{count} faults", "several", _apart(own, count))
