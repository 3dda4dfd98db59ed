"""What probe.c offers."""

def emit(batch_piece: bytes, /) -> None:
    """Returns when the piece is on the socket or in the spool."""

def bind(function: int, module: int, name: str, variant: str, /) -> int:
    """Ties a driver's handle to a variant. Returns the function's number, or 0."""

def is_recorded(kernel: str, /) -> int:
    """Whether TRACK_KERNELS lets it through."""

def begin_event() -> tuple[int, int]:
    """A new number for a compile or a load, and the current label."""

def report_error(detail: str, /) -> None: ...
def schema() -> str:
    """A line for each field: its message, name, number, and message type or `-`."""
