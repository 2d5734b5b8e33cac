"""Changes source text by byte spans."""
