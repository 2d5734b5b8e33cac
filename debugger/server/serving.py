"""The server itself: one warm session behind standard input and output. It opens no port."""

import asyncio
import inspect
import itertools
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...core.errors import NotChecked, ReasonKind
from ...core.language import preference, translated_document, worded_in
from ...core.messages import Message, listed, say
from ...core.progress import Progress
from ..cancellation import Cancellation
from ..commands.stress import StressRequest
from ..report.errors import error_report
from ..report.model import Report
from ..report.to_json import JsonObject, report_json
from ..session import Session
from ..target.lookup import find_operator
from .compact import compact
from .tools import TOOLS, VERBOSE, CommandTool

_INSTRUCTIONS = say(
    "Debugs AscendC operators whose results are wrong, on a CPU emulator. Begin with `verify` or `debug`, and follow "
    "`next_steps`. Only `debug` with `apply`, and `undo`, change a source. A pass here is no run on an NPU, and "
    "`not-checked` is no pass."
)
_CHANGING_TOOLS = ("debug", "undo")
_SECONDS_BETWEEN_ADVANCES = 1.0


class _ClientProgress(Progress):
    """Sends what a request is doing as notifications. Their numbers only count up, since no total is known."""

    def __init__(self, send: Callable[[int, str], object]) -> None:
        self._send, self._numbers = send, itertools.count(1)
        self._lock = threading.Lock()
        self._last_advance = 0.0

    @contextmanager
    def activity(self, description: Message) -> Iterator[None]:
        self.note(description)
        yield

    def advance(self, done: Message, share: float, is_bound: bool = False) -> None:
        if time.monotonic() - self._last_advance >= _SECONDS_BETWEEN_ADVANCES:
            self._last_advance = time.monotonic()
            self.note(done)

    def note(self, message: Message) -> None:
        with self._lock, worded_in(preference.json):
            self._send(next(self._numbers), str(message))


class ProjectServer:
    """Offers the commands on one project. Calls take turns, so that each has the worker and the files to itself."""

    def __init__(self, session: Session, commands: Mapping[str, click.Command], defaults: Mapping[str, Any]) -> None:
        assert session.project is not None
        self._session, self._defaults = session, defaults
        self._tools = {name: CommandTool(commands[name], session.project) for name in TOOLS}
        self._turn = threading.Lock()

    async def list_tools(self, context: ServerRequestContext[Any], _: object) -> types.ListToolsResult:
        with worded_in(preference.json):
            tools = [
                types.Tool(
                    name=name,
                    description=translated_document(inspect.cleandoc(tool.command.help or "")),
                    input_schema=tool.input_schema(),
                    annotations=types.ToolAnnotations(destructive_hint=name in _CHANGING_TOOLS, open_world_hint=False),
                )
                for name, tool in self._tools.items()
            ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        loop, cancellation, arguments = asyncio.get_running_loop(), Cancellation(), call.arguments or {}

        def send(number: int, message: str) -> None:
            if not cancellation.is_cancelled:
                asyncio.run_coroutine_threadsafe(context.session.report_progress(number, None, message), loop)

        try:
            report = await asyncio.to_thread(self._answer, call.name, arguments, _ClientProgress(send), cancellation)
        except BaseException:  # the client has cancelled the call, or has gone
            cancellation.cancel()
            raise
        content = report if arguments.get(VERBOSE) is True else compact(report)
        return types.CallToolResult(
            content=[
                types.TextContent(type="text", text=json.dumps(content, separators=(",", ":"), ensure_ascii=False))
            ],
            structured_content=content,
            is_error=report["reason_kind"] in (ReasonKind.USAGE.value, ReasonKind.INTERNAL.value),
        )

    def _answer(
        self, name: str, arguments: Mapping[str, Any], progress: Progress, cancellation: Cancellation
    ) -> JsonObject:
        with self._turn:
            try:
                report = self._report(name, arguments, progress, cancellation)
            except Exception as error:
                report = error_report(error)
        content = report_json(report)
        content["next_steps"] = [step | {"call": self._call_for(step["command"])} for step in content["next_steps"]]
        # Bytes of a file's name that are no UTF-8 cannot go on the wire.
        return json.loads(json.dumps(content, ensure_ascii=False).encode(errors="replace"))

    def _call_for(self, words: list[str]) -> JsonObject | None:
        """Returns the call of a tool that does what a command line would, if there is one."""
        _, command, *rest = words
        if command not in self._tools:
            return None
        arguments = self._tools[command].arguments_of(rest)
        # `serve` gives the rest.
        own = {name: value for name, value in arguments.items() if not self._defaults.get(name)}
        return {"name": command, "arguments": own}

    def _report(
        self, name: str, arguments: Mapping[str, Any], progress: Progress, cancellation: Cancellation
    ) -> Report:
        if name not in self._tools:
            raise NotChecked(say("There is no tool {name}. There are: {names}.", name=name, names=listed(TOOLS)))
        with worded_in(preference.json):
            request = self._tools[name].request(arguments, self._defaults)
        if isinstance(request, StressRequest):
            find_operator(request.target)  # a dotted name could otherwise be any function on this machine
        return self._session.run(request, progress, cancellation)

    def wait_for_the_last_call(self) -> None:
        """Returns once a call that was cancelled has cleaned up."""
        with self._turn:
            pass


def serve(project: Path, commands: Mapping[str, click.Command], defaults: Mapping[str, Any]) -> None:
    """Answers calls until standard input ends. Paths in them are relative to the project."""
    os.chdir(project)
    with Session(project) as session:
        tools = ProjectServer(session, commands, {**defaults, "project": project})
        with worded_in(preference.json):
            server = Server(
                "ascend-precision",
                version=version("ascend-precision"),
                instructions=str(_INSTRUCTIONS),
                on_list_tools=tools.list_tools,
                on_call_tool=tools.call_tool,
            )
        try:
            asyncio.run(_run(server))
        finally:
            tools.wait_for_the_last_call()


async def _run(server: Server[Any]) -> None:
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())
