"""Cancels a request while one of its processes is running."""

import time
from concurrent.futures import ThreadPoolExecutor

from ascend_precision.debugger.cancellation import Cancellation


def cancel_once_started(session, request, started):
    """Cancels a request as soon as the file `started` exists, and checks that it gives no verdict."""
    cancellation = Cancellation()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(session.run, request, None, cancellation)
        while not started.exists() and not running.done():
            time.sleep(0.05)
        cancellation.cancel()
        report = running.result()
    assert (report.status, str(report.reason)) == ("not-checked", "The request was cancelled.")


def sleeper(started):
    """Returns a command that writes its id into the file `started`, and then waits."""
    return ["sh", "-c", 'echo $$ > "$0.new"; mv "$0.new" "$0"; exec sleep 500', str(started)]
