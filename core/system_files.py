"""The files and folders that systems and network drives put among people's photos."""

# Thumbnails, deleted files and snapshots, of macOS, Synology, QNAP and Windows.
_SYSTEM_NAMES = frozenset(
    {
        *("__macosx", "@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot"),
        *("$recycle.bin", "system volume information"),
    }
)


def is_system_name(name: str) -> bool:
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES
