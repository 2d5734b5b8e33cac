"""The command's side of every backend: jobs, processes, the scratch copy and the cache. It never imports torch."""
