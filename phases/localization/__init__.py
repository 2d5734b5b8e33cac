"""Phase 4: probes that find the first step to go wrong."""
