"""`--all`: one command on every operator of a project, each in a process of its own."""
