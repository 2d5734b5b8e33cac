"""`skill`: instructions that take a coding agent through the five phases with this tool."""

from dataclasses import dataclass
from pathlib import Path

from ...core.errors import NotChecked
from ...core.language import preference, translated, translated_document, worded_in
from ...core.messages import say
from ..files.writing import write_together
from ..report.model import Report
from .request import CommandRequest, RequestContext

SKILL = Path(__file__).with_name("skill.md")
_NAME = "ascend-precision"
DESCRIPTION = (
    "Finds and repairs the cause of wrong results in an AscendC operator, with no NPU. Use it when a precision test "
    "fails, an output has NaN, zeros or errors that vary, a kernel hangs, or a new kernel is to be checked."
)
_HEAD = f"---\nname: {_NAME}\n"


def skill_text() -> str:
    """Returns SKILL.md in the user's language."""
    with worded_in(preference.prose):
        body = translated_document(SKILL.read_text(encoding="utf-8"))
        return f"{_HEAD}description: {translated(DESCRIPTION)}\n---\n\n{body}"


@dataclass(frozen=True)
class SkillRequest(CommandRequest[Report]):
    """Writes SKILL.md into a folder, in place of an earlier one of ours."""

    folder: Path

    def perform(self, context: RequestContext) -> Report:
        path, report = self.folder / "SKILL.md", context.report
        if path.exists() and not path.read_bytes().replace(b"\r", b"").startswith(_HEAD.encode()):
            raise NotChecked(say("{file} is another skill. Give a folder of its own.", file=path))
        self.folder.mkdir(parents=True, exist_ok=True)
        write_together({path: skill_text().encode()})
        report.backend = None
        report.mark_done(say("wrote {file}", file=path))
        return report
