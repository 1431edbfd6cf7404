"""Messages and errors on standard error, with users' text kept as text."""

import logging
import shutil
import sys
import textwrap
from typing import Any

import click

from ser.cli import interrupts
from ser.runtime.errors import SerError
from ser.runtime.progress import log
from ser.runtime.text import printable

AFTER_INTERRUPTION = "ser.after_interruption"  # in a context's `meta`: what to say then

_RESUMES = "Finished work is kept: run the command again to resume."
_INTERRUPTED = 130


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Note: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        text = prefix + printable(record.getMessage())
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns
            text = textwrap.fill(
                text, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
            )
        print(text, file=sys.stderr, flush=True)


class ExplainingGroup(click.Group):
    """Turns a user's mistake into one message and an exit status, never a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def invoke(self, ctx: click.Context) -> Any:
        log.handlers[:] = [_Messages()]
        log.propagate = False
        log.setLevel(logging.WARNING if ctx.params["quiet"] else logging.INFO)
        try:
            with interrupts.kept():
                return super().invoke(ctx)
        except SerError as error:
            log.error(str(error))
        except BrokenPipeError:
            raise  # click ends quietly, as `ser predict | head` expects
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            log.error(f"{place}{error.strerror or error}. Earlier results are intact.")
        except MemoryError:
            log.error("Out of memory. Try a smaller -j, or a lower training.exact_rows.")
        except KeyboardInterrupt:
            log.error(f"Interrupted. {ctx.meta.get(AFTER_INTERRUPTION, _RESUMES)}".strip())
            ctx.exit(_INTERRUPTED)
        ctx.exit(1)
