"""The layout of opbase, the open library that the vendor's operators share, and which holds the atvoss templates."""

from pathlib import Path

# From its root. The operators' own builds search all of these, and write one header's name in several ways.
HEADER_FOLDERS = ("include", "include/op_common", "include/op_common/op_host", "pkg_inc", "pkg_inc/op_common")


def with_all_header_folders(folder: Path) -> list[Path]:
    """Returns the folder, and after it opbase's header folders if it is that library's root or one of those."""
    root = next((up for up in (folder, *folder.parents[:3]) if (up / "pkg_inc" / "op_common").is_dir()), None)
    own = [root / name for name in HEADER_FOLDERS] if root else []
    return [folder, *own] if folder == root or folder in own else [folder]
