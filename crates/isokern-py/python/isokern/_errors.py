"""What can go wrong. After any of these but `DeviceError`, the device still works."""


class Error(Exception):
    """The base of isokern's exceptions."""


class SourceError(Error):
    """The WGSL is wrong. `location` has the source's name, the line and the column."""

    def __init__(
        self, message: str, location: tuple[str, int, int] | None = None
    ) -> None:
        super().__init__(message)
        self.location = location


class CallError(Error, ValueError):
    """An argument, shape, type or device is wrong."""


class UnsupportedError(Error):
    """The device lacks a feature, or is absent."""


class OutOfMemoryError(Error, MemoryError):
    """The cap, the device or the host is full."""


class CheckError(Error):
    """The `check` device found a race, a bad index or a hang."""


class DeviceError(Error):
    """The device or its driver failed."""


class InternalError(Error):
    """isokern is at fault."""
