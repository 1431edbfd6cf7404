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
    """Show where features and prepared encoders are kept, and their size.

    All of your runs share them. SER_CACHE names another folder, and SER_CACHE_LIMIT another size.

    \b
    Example:
      ser cache
      SER_CACHE_LIMIT=50GB ser extract wavs/
    """
    from ser.runtime.cache import ENCODERS, cache_folder
    from ser.store.database import feature_store

    store = feature_store()
    encoders = {path: path.stat().st_size for path in (cache_folder() / ENCODERS).glob("*")}
    if clear:
        log.info(f"Freed {(store.size + sum(encoders.values())) / MEGABYTE:,.1f} MB.")
        store.clear()
        while encoders:
            encoders.popitem()[0].unlink(missing_ok=True)
    click.echo(f"Folder:   {printable(str(cache_folder()))}")
    click.echo(
        f"Features: {store.size / MEGABYTE:,.1f} MB of at most {store.limit / MEGABYTE:,.1f} MB"
    )
    click.echo(f"Encoders: {sum(encoders.values()) / MEGABYTE:,.1f} MB")
