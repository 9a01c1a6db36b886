"""Ending when told to, and leaving no process behind."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


def exit_with(parent: int) -> None:
    """End this process when its parent ends, even by a kill."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def deferring_ctrl_c() -> Iterator[None]:
    """Python drops a KeyboardInterrupt that falls in one of a fork's hooks, so hold it until the block ends."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or usual is None:
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if pressed:
        signal.raise_signal(signal.SIGINT)
