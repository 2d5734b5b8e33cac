"""`serve`, driven by the SDK's own client over standard input and output."""

import json
import os
import re

import anyio
from mcp import Client, StdioServerParameters
from support.projects import COMMAND
from support.schema import validated

OP = "leaky_gate"
COMPUTING = "LeakyRelu("


def with_server(project, conversation):
    async def run():
        started = StdioServerParameters(command=COMMAND, args=["serve"], cwd=project.root, env=dict(os.environ))
        async with Client(started) as client:

            async def call(tool, progress=None, **arguments):
                result = await client.call_tool(tool, arguments, progress_callback=progress)
                assert json.loads(result.content[0].text) == result.structured_content
                return validated(result.structured_content) | {"is_error": result.is_error}

            with anyio.fail_after(600):
                await conversation(client, call)

    anyio.run(run)


def test_an_agent_finds_looks_applies_and_takes_back(project):
    before, heard = project.snapshot(), []

    async def listen(number, total, message):
        heard.append((number, message))

    async def conversation(client, call):
        verified = await call("verify", listen, operator=OP)
        assert (verified["status"], verified["is_error"]) == ("fail", False)
        assert [case["outcome"] for case in verified["cases"]] == ["failed", "failed", "passed", "passed"]
        assert verified["next_steps"][0]["call"] == {"name": "debug", "arguments": {"operator": OP}}

        debugged = await call("debug", operator=OP)
        cause = debugged["findings"][0]
        assert ("gateGm[tile]" in project.line(cause), debugged["verification"]) == (True, "verified")
        assert len(json.dumps(debugged)) < 8000 and "probes" in debugged["shortened"]
        assert project.snapshot() == before

        seen = await call("inspect", operator=OP, at=f"{cause['file']}:{cause['line']}", show=["gate"], visit=1)
        (gate,) = seen["values"]
        assert (gate["reference"]["start"], gate["found_at"]["start"], gate["elements"]) == ([1, 0], [0, 1], 1024)

        assert (await call("debug", operator=OP, apply=True))["status"] == "fixed"
        assert (await call("verify", operator=OP))["next_steps"][0]["command"][1] == "stress"
        assert (await call("undo", operator=OP))["status"] == "pass"

    with_server(project, conversation)
    assert project.snapshot() == before
    assert any("Running the tests" in message for _, message in heard)
    assert [number for number, _ in heard] == sorted({number for number, _ in heard})


def test_it_goes_on_after_a_crash_an_endless_kernel_and_a_cancellation(project):
    kernel = project.mended().kernel(OP)
    right = kernel.read_text()

    def plant(code):
        kernel.write_text(right.replace(COMPUTING, f"{code} {COMPUTING}"))

    async def conversation(client, call):
        plant("__builtin_trap();")
        assert (await call("verify", operator=OP))["status"] == "fail"

        plant("for (volatile int64_t count = 0;; count = count + 1) {}")
        assert (await call("verify", operator=OP, timeout=0.5))["status"] != "pass"
        with anyio.CancelScope() as scope:

            async def cancel(number, total, message):
                if "Running the tests" in message:
                    scope.cancel()

            await call("verify", cancel, operator=OP, timeout=100_000)
        assert scope.cancelled_caught

        kernel.write_text(right)
        assert (await call("verify", operator=OP))["status"] == "pass"

    with_server(project, conversation)


def test_it_keeps_to_its_project_and_to_its_tools(project, tmp_path):
    outside = tmp_path / "outside.py"
    outside.write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\ndef reference(x, gate, slope): return x\n")
    (project.root / "link.py").symlink_to(outside)
    refused = [
        ("verify", {"operator": OP, "reference": f"{outside}:reference"}, "is outside"),
        ("verify", {"operator": OP, "reference": "link.py:reference"}, "is outside"),
        ("verify", {"operator": OP, "input": ["x=../x.npy"]}, "is outside"),
        ("review", {"operator": "../other"}, "is outside"),
        ("compare", {"actual": str(outside), "expected": "link.py"}, "is outside"),
        ("verify", {"operator": OP, "project": str(tmp_path)}, "takes no project"),
        ("debug", {"operator": OP, "build_cmd": "true"}, "takes no build_cmd"),
        ("debug", {"operator": OP, "apply": "false"}, "boolean"),
        ("review", {"operator": "--explain"}, "--explain"),
        ("stress", {"operator": "os.getcwd"}, "os.getcwd"),
        ("inspect", {"operator": OP}, "--at"),
        ("run", {}, "no tool"),
    ]

    async def conversation(client, call):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == {"verify", "debug", "review", "inspect", "isolate", "stress", "compare", "undo"}
        assert tools["inspect"].input_schema["required"] == ["at"]
        for tool, arguments, said in refused:
            answer = await call(tool, **arguments)
            assert (answer["status"], answer["is_error"], said in answer["reason"]) == ("not-checked", True, True), (
                answer
            )
        short, whole = await call("review", operator=OP), await call("review", operator=OP, verbose=True)
        assert 0 < len(short["checklist"]) < len(whole["checklist"])

    with_server(project, conversation)
    assert not (tmp_path / "ran").exists()


def test_the_skill_names_only_commands_and_options_that_exist(project, tmp_path):
    text = project.run("skill").stdout
    assert text.startswith("---\nname: ascend-precision\ndescription: ")
    usage = "".join(project.run(*words, "--help").stdout for words in ([], ["debug"], ["inspect"]))
    assert [option for option in re.findall(r"--[a-z][\w-]+", text) if option not in usage] == []
    assert [command for command in re.findall(r"`(\w+) OP", text) if f"\n  {command} " not in usage] == []

    for _ in range(2):
        assert project.run("skill", "--write", tmp_path / "skills/precision").returncode == 0
    assert (tmp_path / "skills/precision/SKILL.md").read_text() == text
    (tmp_path / "SKILL.md").write_text("mine")
    assert (project.run("skill", "--write", tmp_path).returncode, (tmp_path / "SKILL.md").read_text()) == (2, "mine")
