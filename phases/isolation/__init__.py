"""Phase 3: experiments that change one thing at a time."""
