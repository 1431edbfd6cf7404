"""`ser cache`."""

import click

from ser.cli import options
from ser.runtime.limits import MEGABYTE
from ser.runtime.progress import log
from ser.runtime.text import printable


@click.command()
@click.option("--clear", is_flag=True, help="Empty it first. Run folders are not touched.")
@options.quiet
def cache(clear: bool) -> None:
    """Show where ser keeps features, encoders and other work, and their size.

    All of your runs share them. SER_CACHE names another folder, and SER_CACHE_LIMIT another size.

    \b
    Example:
      ser cache
      SER_CACHE_LIMIT=50GB ser extract wavs/
    """
    from ser.runtime.cache import FEATURES, cache_folder
    from ser.runtime.inventory import KINDS
    from ser.store.database import feature_store

    limit = feature_store().limit
    if clear:
        _clear()
    click.echo(f"Folder:   {printable(str(cache_folder()))}")
    for kind in KINDS:
        line = f"{kind.title + ':':<9} {_megabytes(sum(kind.files().values()))}"
        if kind.folder == FEATURES:
            line += f" of at most {_megabytes(limit)}"
        click.echo(line)


def _clear() -> None:
    from ser.runtime.claims import claimed_kinds
    from ser.runtime.inventory import KINDS

    freed_bytes = 0
    with claimed_kinds() as in_use:
        for kind in KINDS:
            files = kind.files()
            if kind.claim not in in_use:
                kind.clear()
                freed_bytes += sum(files.values())
            elif files:
                log.warning(f"Kept the {kind.title.lower()}, which a running command needs.")
    log.info(f"Freed {_megabytes(freed_bytes)}.")


def _megabytes(size_bytes: int) -> str:
    return f"{size_bytes / MEGABYTE:,.1f} MB"
