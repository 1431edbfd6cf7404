"""Ctrl-C. Python raises it wherever the program happens to be, and some places lose it."""

import _thread
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_pressed = threading.Event()


def never_lose_interrupts() -> None:
    """One that lands in a finaliser, or in a callback from C, is raised again a moment later."""

    def interrupt(*_: object) -> None:
        _pressed.set()
        raise KeyboardInterrupt

    def unraisable(lost: Any) -> None:
        if _pressed.is_set():
            timer = threading.Timer(0.05, _thread.interrupt_main)
            timer.daemon = True
            timer.start()
        else:
            sys.__unraisablehook__(lost)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
        sys.unraisablehook = unraisable


@contextmanager
def kept() -> Iterator[None]:
    """Whatever a library has made of an interruption, it leaves here as one, and as the last."""
    try:
        yield
    finally:
        if _pressed.is_set():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            raise KeyboardInterrupt


@contextmanager
def interruption_ends_input() -> Iterator[None]:
    """The first Ctrl-C makes standard input end, so that the work on it is finished and kept."""

    def end_input(*_: object) -> None:
        signal.signal(signal.SIGINT, usual)
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), sys.stdin.fileno())

    usual = signal.signal(signal.SIGINT, end_input)
    try:
        yield
    finally:
        interrupted = signal.signal(signal.SIGINT, usual) is not end_input
    if interrupted:
        raise KeyboardInterrupt
