"""A listener that keeps what it is told."""

import contextlib

from ascend_precision.core.progress import Progress


class Listener(Progress):
    def __init__(self):
        self.heard = []  # activities and notes, in order
        self.advances = []

    @contextlib.contextmanager
    def activity(self, description):
        self.heard.append(str(description))
        yield

    def advance(self, done, share, is_bound=False):
        self.advances.append((str(done), share))

    def note(self, message):
        self.heard.append(str(message))
