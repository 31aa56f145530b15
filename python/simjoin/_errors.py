"""The failures that no built-in exception describes."""


class DeviceError(RuntimeError):
    """The device that was asked for does not exist, does not open, or failed while it worked."""


class CancelledError(RuntimeError):
    """The join was stopped before it ended."""
