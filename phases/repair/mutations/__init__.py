"""The small edits that undo common mistakes. `rules` lists them, `order` sorts them, and the rest find their places."""
