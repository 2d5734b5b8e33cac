"""Phase 2: what the source alone suggests."""
