"""The small edits that undo each kind of slip. A module yields them from `edits`."""
