"""What a command needs as a process: its signals, its streams and its exit status."""

import signal
import sys

import click

from ...backends.runner.worker_process import StandingProcess
from ...core.errors import NotChecked
from ...core.messages import say, verbatim
from ..report.errors import error_report
from .dispatch import cli
from .output import show
from .streams import guard_streams

_NOT_CHECKED = 2
_INTERRUPTED = 128 + signal.SIGINT


def run_command(worker: StandingProcess | None = None) -> None:
    """Runs the command that the arguments name, with the worker that was started for it, and exits with its status."""
    # These end a command as Ctrl-C does, so that it cleans up, unless something like nohup has asked to ignore them.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    outlet = guard_streams()
    status = _dispatch(worker)
    sys.stdout.flush()
    if outlet.error:
        click.echo(str(say("The output could not be written: {cause}.", cause=outlet.error.strerror)), err=True)
        status = status or _NOT_CHECKED
    sys.exit(status)


def _dispatch(worker: StandingProcess | None) -> int:
    """Returns the exit status. The session has dealt with a request's errors, and these are the front's own."""
    try:
        return cli(standalone_mode=False, obj=worker) or 0
    except click.UsageError as error:
        if "--json" in sys.argv:
            return show(error_report(NotChecked(verbatim(error.format_message()))), _wants_json())
        error.show()
        return _NOT_CHECKED
    except click.Abort:
        click.echo(str(say("Interrupted.")), err=True)
        return _INTERRUPTED
    except Exception as error:
        return show(error_report(error), _wants_json())


def _wants_json() -> bool:
    """Tells whether --json is among our own arguments. Those after `--` belong to the command of `run`."""
    own = sys.argv[: sys.argv.index("--")] if "--" in sys.argv else sys.argv
    return "--json" in own
