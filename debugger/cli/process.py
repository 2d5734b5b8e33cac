"""What a command needs as a process: its signals, its streams and its exit status."""

import signal
import sys

import click

from ...backends.runner.worker_process import StandingProcess
from ...core.errors import NotChecked
from ...core.language import preference, worded_in
from ...core.messages import say, verbatim
from ..report.errors import error_report
from .dispatch import cli
from .localised import language_given, translate_click
from .output import Output, show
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
    preference.choose(language_given(_own_arguments()))
    translate_click()
    with worded_in(preference.json if "--json" in _own_arguments() else preference.prose):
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
        if "--json" in _own_arguments():
            return _show_error(NotChecked(verbatim(error.format_message())))
        error.show()
        return _NOT_CHECKED
    except click.Abort:
        click.echo(str(say("Interrupted.")), err=True)
        return _INTERRUPTED
    except Exception as error:
        return _show_error(error)


def _show_error(error: Exception) -> int:
    show(error_report(error), Output(json="--json" in _own_arguments()))
    return _NOT_CHECKED


def _own_arguments() -> list[str]:
    """Returns our own arguments. Those after `--` belong to the command of `run`."""
    return sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
