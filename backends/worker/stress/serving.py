"""The job that answers the client."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from ....core.errors import NotChecked
from ...runner.jobs import Conversation
from ...runner.stress_requests import NoExamples, OfProject, RunSample, TryGuesses
from .function import TorchFunction
from .project import ProjectOperator


def converse(job: Conversation, receive: Callable[[], Any], reply: Callable[[object], None]) -> None:
    """Replies with the examples, or with why there are none, and then answers requests until it gets None."""
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    try:
        if isinstance(job.subject, OfProject):
            operator = ProjectOperator(job.subject, job.folder)
        else:
            operator = TorchFunction(job.subject, job.folder)
    except NotChecked as error:
        reply(NoExamples(error.message))
        receive()
        return
    reply(operator.examples)
    while request := receive():
        operator.seconds = request.seconds
        if isinstance(request, RunSample):
            reply(operator.answer(request.sample, request.detail))
        elif isinstance(request, TryGuesses):
            reply(operator.explain(request.sample, request.guesses))
        else:
            reply(operator.code(request.sample, request.answer, request.folder))
