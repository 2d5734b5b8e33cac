"""Answers the processes that run users' code when a call needs a variant of its kernel.

They hold a ticket, which says how to reach this process and which version of the sources they run. The other end is
`_kernels.py` in the stand-in for torch_npu.
"""

import contextlib
import json
import secrets
import threading
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener

from ...core.errors import NotChecked
from ...core.operator import Sources
from .build.builder import Builder, version_of
from .build.variant_builds import Order


class KernelService:
    """Builds on demand, in threads of the command's process, until it is closed."""

    def __init__(self) -> None:
        # An abstract socket needs no file, whose path could be too long. Only holders of the secret get an answer.
        self._address, self._secret = f"\0ascend-precision-{secrets.token_hex(8)}", secrets.token_hex(16)
        self._listener = Listener(self._address, "AF_UNIX", backlog=64, authkey=self._secret.encode())
        self._versions: dict[str, tuple[Builder, Sources]] = {}
        self._errors: dict[str, dict[Order, Exception]] = {}
        self._is_open = True
        threading.Thread(target=self._accept, daemon=True).start()

    def ticket(self, builder: Builder, sources: Sources) -> str:
        """Returns the ticket of the processes that run this version."""
        version = _version(builder, sources)
        self._versions[version] = builder, sources
        return json.dumps({"address": self._address, "secret": self._secret, "version": version})

    def errors(self, builder: Builder, sources: Sources) -> list[Exception]:
        """Returns what has kept variants of this version from being built."""
        errors = self._errors.get(_version(builder, sources), {})
        return [errors[order] for order in sorted(errors)]

    def close(self) -> None:
        self._is_open = False
        with contextlib.suppress(OSError, EOFError):
            Client(self._address, "AF_UNIX").close()  # which ends the wait for a caller

    def _accept(self) -> None:
        with self._listener:
            while self._is_open:
                with contextlib.suppress(OSError, EOFError, AuthenticationError):
                    threading.Thread(target=self._answer, args=(self._listener.accept(),), daemon=True).start()

    def _answer(self, connection: Connection) -> None:
        with connection, contextlib.suppress(OSError, EOFError):
            version, *order = json.loads(connection.recv_bytes())
            connection.send_bytes(json.dumps(self._reply(version, Order(*order))).encode())

    def _reply(self, version: str, order: Order) -> dict[str, str]:
        builder, sources = self._versions[version]
        if not builder.has_kernel_of(order.op_def):
            return {"problem": f"aclnn{order.op_def}"}
        errors = self._errors.setdefault(version, {})
        if order not in errors:
            try:
                delivery = builder.deliver(sources, order)
            except Exception as error:  # it is raised again on the command's own thread
                errors[order] = error
            else:
                if delivery.library:
                    return {"library": str(delivery.library), "kernel": delivery.kernel}
                return {"keys": " ".join(map(str, delivery.keys.built)), "ignored": delivery.keys.ignored}
        error = errors[order]
        cause = error.message if isinstance(error, NotChecked) else repr(error)
        return {"problem": f"the kernel, for the types and the tiling key of this call: {cause}"}


def _version(builder: Builder, sources: Sources) -> str:
    return f"{id(builder)}-{version_of(sources)}"
