"""Ctrl-C as a KeyboardInterrupt, whatever a library makes of it."""

import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def raising_interrupts() -> Iterator[None]:
    """For the main thread. Dagster puts its own handler in place, which drops a late Ctrl-C, and
    an import that is cut short raises anything. Every signal also reaches the wake-up socket.
    """
    heard, told = socket.socketpair()
    with heard, told:
        heard.setblocking(False)
        told.setblocking(False)
        before = signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            with suppress(BlockingIOError):
                if {signal.SIGINT, signal.SIGTERM} & set(heard.recv(4096)):
                    raise KeyboardInterrupt from None
