"""Where speakers are unknown: parts of the files' names that might be them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ser.corpora.files import without_extension
from ser.corpora.manifest import Utterance
from ser.runtime.errors import some_of

_MARKS = re.compile(r"([-_ .]+)")
_MOST_PARTS = 10


def speaker_patterns(utterances: Sequence[Utterance]) -> Iterator[str]:
    """A sentence for each part whose values recur, and cut across the labels."""
    for depth, ending in ((-1, ""), (-2, "/*")):
        paths = ((without_extension(one.file).split("/"), one.label) for one in utterances)
        names = [(_MARKS.split(path[depth]), label) for path, label in paths if len(path) >= -depth]
        shapes = Counter(tuple(parts[1::2]) for parts, _ in names).most_common(1)
        for marks, count in shapes:
            if not 0 < len(marks) < _MOST_PARTS or count < 0.9 * len(utterances):
                continue
            alike = [(parts[::2], label) for parts, label in names if tuple(parts[1::2]) == marks]
            for place in range(len(marks) + 1):
                values = sorted({parts[place] for parts, _ in alike})
                pairs = {(parts[place], label) for parts, label in alike}
                across = not alike[0][1] or len(pairs) >= 1.5 * len(values)
                if across and 2 <= len(values) <= count / 2:
                    fields = ("{speaker}" if n == place else "*" for n in range(len(marks) + 1))
                    pattern = "".join(a + b for a, b in zip(fields, (*marks, ending), strict=True))
                    yield (
                        f"If {some_of(values, 4)} are the speakers, add "
                        f"--set 'corpus.pattern={pattern}'."
                    )
