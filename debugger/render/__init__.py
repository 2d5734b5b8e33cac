"""Puts reports into words: for a terminal, and as Markdown, HTML, SARIF and Python files."""
