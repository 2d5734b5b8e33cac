"""Phase 2: what the source suggests, and what dry runs or the trace of a failing run add to that."""
