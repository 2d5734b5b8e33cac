"""What the exit status of a job's process says about the operator. A negative status is a signal."""

import signal

from ...core.messages import Message, say, verbatim
from ...core.trial import TestResult
from .jobs import CALL_LIMIT_FACTOR, Job, Started
from .output import last_line

_TIMEOUTS = (signal.SIGPROF, signal.SIGALRM)  # of the timers in `Device.limit`
_FAULTS = (signal.SIGFPE, signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT, signal.SIGILL)


def is_host_fault(status: int) -> bool:
    """Tells whether the process died of a fault in its own code, which the same call will repeat."""
    return -status in _FAULTS


def cause_of_death(job: Job, status: int) -> Message:
    """Says why a job's process ended before its work was done."""
    if -status in _TIMEOUTS:
        seconds = CALL_LIMIT_FACTOR * job.context.seconds
        if job.is_emulated:
            return say(
                "the operator did not return within {seconds:g} s of processor time (see --timeout)", seconds=seconds
            )
        return say("the operator did not return within {seconds:g} s (see --timeout)", seconds=seconds)
    if -status == signal.SIGKILL:
        return say("the system killed the process, probably for lack of memory")
    if -status == signal.SIGFPE:
        return say("the host code crashed: it divides an integer by zero")
    if status < 0:
        return say("the host code crashed: {signal}", signal=signal.strsignal(-status))
    if status == 0:
        return say("a test ended the process, so the rest did not run")
    if words := last_words(job, status):
        return verbatim(words)
    return say("the process exited with {status}", status=status)


def last_words(job: Job, status: int) -> str:
    """Returns the error that the process printed, if it exited by itself with a failure."""
    return last_line(job.output) if status > 0 else ""


def result_of_unfinished_test(job: Job, status: int, started: Started) -> TestResult:
    """Returns the result of the test that was running when the process ended."""
    result = TestResult(
        started.test, "failed", cause_of_death(job, status), error_text=last_words(job, status), case=started.call
    )
    if -status in _TIMEOUTS:
        result.abrupt_end = "timeout"
    elif status >= 0 or -status == signal.SIGKILL:
        # Running out of memory, or a mistake of ours, says nothing about the operator.
        result.status = "unsupported"
    else:
        result.abrupt_end = "division" if -status == signal.SIGFPE else "crash"
    return result
