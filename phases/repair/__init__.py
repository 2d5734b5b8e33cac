"""Phase 5: find an edit that removes the failure, and prove it."""
