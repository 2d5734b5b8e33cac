"""Writes the kinds in checks.md from their registry. `make docs` runs it."""

from types import ModuleType

from ascend_precision.core.kinds.kind import Kind, families
from pages import write_section


def kinds_tables() -> str:
    """Returns a heading and a table for each family of kinds."""
    return "\n\n".join(_section(family) for family in families())


def _section(family: ModuleType) -> str:
    """Returns one family's table, under what the module's docstring says before its colon."""
    heading = (family.__doc__ or "").partition(":")[0]
    kinds = [value for value in vars(family).values() if isinstance(value, Kind)]
    columns = {
        "`kind`": [f"`{kind.name}`" for kind in kinds],
        "Meaning": [kind.summary for kind in kinds],
        "An error on any run": [kind.error_when for kind in kinds],
        "A warning on any run": [kind.warning_when for kind in kinds],
        "Strategies": [", ".join(f"`{name}`" for name in kind.strategies) for kind in kinds],
    }
    filled = {title: cells for title, cells in columns.items() if any(cells)}
    rows = [list(filled), ["---" for _ in filled], *zip(*filled.values(), strict=True)]
    return f"### {heading}\n\n" + "\n".join("| " + " | ".join(row) + " |" for row in rows)


if __name__ == "__main__":
    write_section("checks.md", kinds_tables())
