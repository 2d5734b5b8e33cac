"""Fetches the variant of an OpDef's kernel that a call needs from the command, which builds it then."""

import ctypes
import json
import signal
from multiprocessing.connection import Client
from typing import Any


class _Answer(ctypes.Structure):
    """KernelAnswer of emulator/host/framework/hooks.h."""

    _fields_ = tuple((name, ctypes.c_char_p) for name in ("kernel", "keys", "ignored", "problem"))


FindKernel = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_uint32, ctypes.c_uint64, ctypes.POINTER(_Answer))


class KernelSupply:
    """Answers the operator framework for each launch. The ticket is from the command's service."""

    def __init__(self, ticket: str) -> None:
        self._ticket = ticket
        self._answers: dict[tuple[str, int, int], _Answer] = {}

    def find(self, op_def: bytes, combination: int, key: int, answer: Any) -> None:
        """Fills in the answer, and loads the kernel if this is the first call that needs it."""
        order = (op_def.decode(), combination, key)
        if order not in self._answers:
            seconds_left, _ = signal.setitimer(signal.ITIMER_REAL, 0)  # a build is no part of the call's time
            try:
                reply = self._fetch(order)
            except (OSError, EOFError) as error:
                reply = {"problem": f"the kernel, which could not be fetched: {error}"}
            signal.setitimer(signal.ITIMER_REAL, seconds_left)
            self._answers[order] = _Answer(**{name: text.encode(errors="replace") for name, text in reply.items()})
        answer[0] = self._answers[order]

    def _fetch(self, order: tuple[str, int, int]) -> dict[str, str]:
        ticket = json.loads(self._ticket)
        with Client(ticket["address"], "AF_UNIX", authkey=ticket["secret"].encode()) as connection:
            connection.send_bytes(json.dumps([ticket["version"], *order]).encode())
            reply = json.loads(connection.recv_bytes())
        if library := reply.pop("library", None):
            ctypes.CDLL(library)  # which registers its kernel
        return reply
