"""One view of a run, which a dry run and the trace of a real one both provide."""
