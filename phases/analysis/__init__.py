"""Phase 1: what the error looks like."""
