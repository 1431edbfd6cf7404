"""Small facts about encoders, kept in the cache as JSON with a checksum."""

import json
from contextlib import suppress
from typing import Any

from ser.runtime.atomic import write_atomically
from ser.runtime.cache import places, private_folder
from ser.runtime.digests import digest


def read_note(kind: str, key: str) -> Any:
    """What was written under the digest `key`, or None if it is missing or damaged."""
    for path in places(kind, f"{key}.json"):
        with suppress(OSError, ValueError, TypeError):
            facts, checksum = json.loads(path.read_bytes())
            if checksum == digest(facts):
                return facts
    return None


def write_note(kind: str, key: str, facts: object) -> None:
    with suppress(OSError):  # the facts can be found again
        content = json.dumps([facts, digest(facts)]).encode()
        write_atomically(private_folder(kind) / f"{key}.json", content)
