"""An edit that can be tried without a build of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...core.text import decode
from ...instrument.cpp.syntax import Node
from ...instrument.rewrite.choices import Alternative
from ...instrument.rewrite.edits import Edit, insert_after, insert_before, rewritten

_SUSPICION_WEIGHT = 0.15


@dataclass(frozen=True)
class SmallEdit:
    node: Node  # where the mistake was made, if this is the repair
    edits: tuple[Edit, ...]
    alternatives: tuple[Alternative, ...]  # the same, in the form that is switched on at run time
    mistake: str
    change: str
    slip: float  # how seldom people make this mistake
    kind: str | None = None  # None: it follows from what the node decides
    suspicion: float = 0.0  # how little the evidence points there

    @property
    def is_called_for(self) -> bool:
        """Such an edit is proposed only where the run has shown the need, so its place adds nothing."""
        is_insertion = self.alternatives[0].place in ("before", "after")
        return self.kind in ("ub-budget", "tail-alignment") or (
            is_insertion and self.kind in ("missing-sync", "atomic-mode")
        )

    @property
    def cost(self) -> float:
        return self.slip + self.suspicion

    @property
    def unlikeliness(self) -> float:
        """Suspicion decides what to try first. Among edits that all work, the commonest slip is the likeliest."""
        return self.slip + _SUSPICION_WEIGHT * self.cost


def shown(text: str) -> str:
    return f"`{' '.join(decode(text.encode('latin-1')).split())}`"


def rewriting(
    node: Node,
    parts: Sequence[tuple[Node, Sequence[Edit]]],
    slip: float,
    kind: str | None = None,
    loosened: tuple[Node, ...] = (),
) -> SmallEdit:
    """Each part is an expression whose value may be chosen at run time, and the edits within it."""
    alternatives = tuple(Alternative(target, rewritten(target, edits), "value", loosened) for target, edits in parts)
    mistake = ", and ".join(f"{shown(a.target.text)} should be {shown(a.text)}" for a in alternatives)
    change = f"Write {', and '.join(f'{shown(a.text)} for {shown(a.target.text)}' for a in alternatives)}."
    return SmallEdit(node, tuple(e for _, edits in parts for e in edits), alternatives, mistake, change, slip, kind)


def inserting(at: Node, is_after: bool, lines: Sequence[str], slip: float, kind: str) -> SmallEdit:
    """Beside a statement in a block. One line is what was missing, and any other a barrier."""
    side, text = "after" if is_after else "before", max(lines, key=lambda line: "PipeBarrier" not in line)
    edits = tuple((insert_after if is_after else insert_before)(at, lines))
    mistake = f"{shown(text[:-1])} belongs {side} this line"
    return SmallEdit(at, edits, (Alternative(at, " ".join(lines), side),), mistake, f"Add {shown(text)}", slip, kind)
