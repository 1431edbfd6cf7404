"""The usual headers of a table's columns, by role."""

import re
from collections.abc import Sequence
from functools import cache

from ser.runtime.errors import SerError

# The headers of each role, best first, without case, spaces or punctuation; then their endings.
_UNITS = "s sec secs seconds ms msec milliseconds ssmsec hhmmssms"  # the last two are ELAN's
HEADERS = {
    "file": (
        """file path audiofile wavfile relativepath audio wav recording clip datei fichier archivo
        arquivo 文件 路径 utterance utt name id""",
        "path name 名 s id",
    ),
    "label": (
        """label emotion emo class category target sentiment mood gefühl émotion emoción emoção
        emozione etiqueta 情感 情绪 标签""",
        "label s class target",
    ),
    "speaker": (
        """speaker spk spkr actor subject participant talker person sprecher locuteur hablante
        说话人""",
        "id name no s",
    ),
    "rater": (
        "rater annotator listener judge coder evaluator labeler labeller worker",
        "id name no",
    ),
    "fold": ("fold cvfold kfold", "id no"),
    "split": ("split datasplit partition subset set dataset usage", "set name"),
    "corpus": ("corpus", ""),
    "channel": ("channel", ""),
    "start": ("start starttime begin begintime onset tmin", _UNITS),
    "end": ("end endtime stop stoptime tmax", _UNITS),
    "offset": ("offset", _UNITS),  # the end after a start, and the start by itself
    "duration": ("duration dur", _UNITS),
}
ROLES = tuple(role for role in HEADERS if role != "offset")


def best_for(role: str, names: Sequence[str]) -> str | None:
    """The header among them that most surely has that role, if any has."""
    ranks = ranks_of(role)
    fitting = [name for name in names if plain(name) in ranks]
    return min(fitting, key=lambda name: ranks[plain(name)], default=None)


def plain(header: str) -> str:
    """The header without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", header.casefold())


@cache
def ranks_of(role: str) -> dict[str, int]:
    """The role's usual headers, plain, each with its rank: 0 is the best."""
    stems, endings = (text.split() for text in HEADERS[role])
    names = [stem + ending for stem in stems for ending in ("", *endings)]
    if role == "file":  # an id is the last resort, whatever it is the id of
        names.sort(key=lambda name: name.endswith("id"))
    return {name: rank for rank, name in enumerate(names)}


def index_of(name: str, header: Sequence[str], where: str) -> int:
    """The index of the one column with this name, which the header must have."""
    first, *others = (index for index, text in enumerate(header) if plain(text) == plain(name))
    if others:
        raise SerError(f"{where} has two columns called '{header[first]}'. Rename one.")
    return first
