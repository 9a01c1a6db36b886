"""Handling Ctrl-C. A program imports this module first, so it imports nothing slow."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def end_at_ctrl_c() -> None:
    """Let Ctrl-C end this program at once and in silence, as a kill does. A press that was held back acts now.

    Python's KeyboardInterrupt cannot be caught everywhere: imports, callbacks from C and exit handlers print it, or
    turn it into another error. Outputs are written whole or not at all, and workers end with their parent.
    """
    if _is_main_thread() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def raise_at_ctrl_c() -> None:
    """Undo `end_at_ctrl_c`, for a program that has work to cancel elsewhere."""
    if _is_main_thread() and signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def hold_back_from_children() -> None:
    """Hold Ctrl-C back from the programs that this one starts or becomes, until they call `end_at_ctrl_c`.

    Python would answer it with a traceback while they start up. They inherit this thread's blocked signals, and an idle
    thread is left to take the signal for this program.
    """
    threading.Thread(target=threading.Event().wait, daemon=True).start()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


@contextmanager
def cleaning_up(clean_up: Callable[[], object]) -> Iterator[None]:
    """Call `clean_up` when the block ends, even if Ctrl-C ends the whole program as `end_at_ctrl_c` arranges."""

    def interrupted(*_: object) -> None:
        clean_up()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)

    if is_handled := _is_main_thread() and signal.getsignal(signal.SIGINT) is signal.SIG_DFL:
        signal.signal(signal.SIGINT, interrupted)
    try:
        yield
    finally:
        clean_up()
        if is_handled:
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def deferring_ctrl_c() -> Iterator[None]:
    """Hold a Ctrl-C back until the block ends.

    Use this around a fork, since Python drops a KeyboardInterrupt that is raised in one of a fork's hooks.
    """
    usual = signal.getsignal(signal.SIGINT)
    if not _is_main_thread() or usual is None:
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
