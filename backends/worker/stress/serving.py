"""The job that answers the client."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from ....core.errors import NotChecked
from ...runner.jobs import Conversation
from ...runner.stress_requests import Explain, OfProject, Run
from .function import FunctionSubject
from .project import ProjectSubject
from .subject import Subject


def converse(job: Conversation, receive: Callable[[], Any], reply: Callable[[object], None]) -> None:
    """The first reply is the examples, or a sentence on why there are none."""
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    try:
        kind: Any = ProjectSubject if isinstance(job.subject, OfProject) else FunctionSubject
        subject: Subject = kind(job.subject, job.folder)
    except NotChecked as error:
        reply(str(error))
        receive()
        return
    reply(subject.examples)
    while request := receive():
        subject.seconds = request.seconds
        if isinstance(request, Run):
            reply(subject.answer(request.sample, request.detail))
        elif isinstance(request, Explain):
            reply(subject.explain(request.sample, request.guesses))
        else:
            reply(subject.code(request.sample, request.answer, request.folder))
