"""Bad input gets its cause and its remedy, no traceback, and leaves nothing behind."""

import os
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest
from ascend_precision.backends.runner.cache import Cache
from ascend_precision.debugger.commands.doctor import examine
from support.projects import COMMAND, Project

OP = "leaky_gate"


def reason(project, *words, **options):
    report = project.report(*words, **options)
    assert (report["exit"], report["status"]) == (2, "not-checked")
    return report["reason"]


def test_usage(project, tmp_path):
    assert "Did you mean leaky_gate?" in reason(project, "debug", "leaky_gat")
    assert "clamp_scale, leaky_gate" in reason(project, "debug")
    (tmp_path / "empty").mkdir()
    assert "--project" in reason(project, "debug", cwd=tmp_path / "empty")
    assert "910B3" in reason(project, "debug", OP, "--soc", "310P")
    assert "--backend npu" in reason(project, "debug", OP, "--backend", "npu")
    assert "--aply" in reason(project, "debug", OP, "--aply")
    assert "FILE.py:FUNCTION" in reason(project, "debug", OP, "--reference", "missing.py:f")
    project.test_file(OP).unlink()
    assert "No test for leaky_gate" in reason(project, "debug", OP)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("Mul(y, y, gaet, count);", "compile error: 'gaet' was not declared"),
        ("Mul(y, y, 2.0f, count);", "No form of Mul"),
        ("AscendC::Mull2(y, y, gate, count);", "compile error"),
        ("DeepNorm(y, y, gate);", "does not have DeepNorm. This is a gap in the emulator"),
        ('#include "lib/hccl/hccl.h"', "does not have the header lib/hccl/hccl.h"),
    ],
)
def test_a_compile_error_shows_the_users_line(project, statement, expected):
    project.edit(project.kernel(OP), "Mul(y, y, gate, count);", statement)
    line = project.kernel(OP).read_text().split("\n").index(f"        {statement}") + 1
    text = reason(project, "debug", OP)
    assert text.startswith(f"csrc/ops/{OP}/op_kernel/{OP}.cpp:{line}: ")
    assert expected in text
    assert text.split("\n")[1] == f"    {statement}"


def test_a_missing_compiler_says_what_to_install(project):
    assert "apt-get install g++" in reason(project, "debug", OP, CXX="no-such-g++")
    doctor = project.run("doctor", CXX="no-such-g++")
    assert doctor.returncode == 2
    assert "apt-get" in doctor.stdout
    assert project.run("doctor").returncode == 0


def test_the_cache_is_measured_while_another_run_builds(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCEND_PRECISION_CACHE", str(tmp_path))
    cache, stop = Cache(), threading.Event()
    cache.get("kept", "1", lambda folder: (folder / "lib.so").write_bytes(bytes(3 << 20)))

    def build():
        while not stop.is_set():
            shutil.rmtree(cache.get("new", "1", lambda folder: [(folder / f"{i}.o").touch() for i in range(20)]))

    builder = threading.Thread(target=build)
    builder.start()
    try:
        details = {str(item.detail) for _ in range(100) for item in examine().components if item.name == "cache"}
    finally:
        stop.set()
        builder.join()
    assert details == {f"{tmp_path}, 3 of 3072 MB in use"}


def test_an_unusable_cache_names_the_variable(project):
    assert "ASCEND_PRECISION_CACHE" in reason(
        project, "debug", OP, ASCEND_PRECISION_CACHE=str(project.kernel(OP) / "x")
    )


@pytest.mark.parametrize(
    ("statement", "kind"), [("*(volatile int*)16 = count;", "crash"), ("while (*(volatile int*)&count) {}", "hang")]
)
def test_a_kernel_that_crashes_or_never_ends_is_a_finding(project, statement, kind):
    project.mended().edit(project.kernel(OP), "Mul(y, y, gate, count);", statement)
    report = project.report("debug", OP, "--timeout", "0.3", "--search-seconds", "0.1")
    assert (report["exit"], report["findings"][0]["kind"]) == (1, kind)
    assert statement in project.line(report["findings"][0])


@pytest.mark.slow
def test_host_code_that_crashes_or_refuses_is_a_finding(project):
    project.edit(
        project.host(OP), "    int64_t share", "    if (total == 98304) *(volatile int*)16 = 0;\n    int64_t share"
    )
    assert project.report("debug", OP, "--search-seconds", "0.1")["findings"][0]["kind"] == "crash"
    project.edit(project.test_file(OP), "torch.rand(shape)", "torch.rand(shape).half()")
    assert "takes float32" in project.line(project.report("debug", OP, "--search-seconds", "0.1")["findings"][0])


def processes_under(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"TMPDIR={folder}".encode() in (process / "environ").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_process_and_no_changed_file(project, tmp_path, how):
    scratch, marker = tmp_path / "scratch", tmp_path / "running"
    scratch.mkdir()
    project.test_file(OP).write_text(f"import subprocess\nsubprocess.run('touch {marker}; sleep 500', shell=True)\n")
    before = project.snapshot()
    command = [COMMAND, "debug", OP, "--apply"]
    with subprocess.Popen(
        command, cwd=project.root, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as process:
        while not marker.exists() and process.poll() is None:
            time.sleep(0.05)
        assert len(processes_under(scratch)) >= 4
        process.send_signal(how)
        assert b"Traceback" not in process.communicate()[1]
    for _ in range(200):  # the kill is sent by then, but a grandchild may take a moment to die
        if processes_under(scratch):
            time.sleep(0.05)
    assert (process.returncode, processes_under(scratch), list(scratch.iterdir())) == (130, [], [])
    assert project.snapshot() == before


@pytest.mark.slow
def test_two_runs_at_once_share_the_cache(project):
    with project.mended().kernel(OP).open("a") as kernel:
        kernel.write(f"// never built before: {time.time_ns()}\n")
    runs = [subprocess.Popen([COMMAND, "debug", OP], cwd=project.root, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]


@pytest.mark.slow
def test_an_edit_to_a_header_is_never_served_from_the_cache(project):
    header = project.kernel(OP).with_name("sign.h")
    header.write_text("constexpr float SIGN = 1;\n")
    project.mended().edit(project.kernel(OP), "using namespace AscendC;", '#include "sign.h"\nusing namespace AscendC;')
    project.edit(project.kernel(OP), "negativeSlope = slope;", "negativeSlope = slope * SIGN;")
    assert project.report("verify", OP)["exit"] == 0
    header.write_text("constexpr float SIGN = -1;\n")
    assert project.report("verify", OP)["exit"] == 1


@pytest.mark.slow
def test_spaces_chinese_and_markup_in_paths_and_sources(tmp_path):
    project = Project(tmp_path / "我的 算子 [bold]$x")
    scratch = tmp_path / "临时 目录"
    scratch.mkdir()
    kernel = project.kernel(OP).rename(project.kernel(OP).with_name("门控 kernel.cpp"))
    source = kernel.read_bytes().replace(
        b"gateGm[tile], params, pad);", "gateGm[tile], params, pad);  // 搬入 [/red]".encode("gbk")
    )
    kernel.write_bytes(source)
    done = project.run("debug", OP, "--apply", "--project", project.root, cwd=tmp_path, TMPDIR=str(scratch))
    assert done.returncode == 0
    assert "门控 kernel.cpp:40" in done.stdout
    assert "// 搬入 [/red]" in done.stdout
    assert kernel.read_bytes() == source.replace(b"gateGm[tile]", b"gateGm[tile * TILE_LENGTH]")
