"""The public corpora, whose file names give the speaker and the emotion."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ser.corpora import iemocap
from ser.corpora.files import LOSSLESS, extension, without_extension
from ser.corpora.manifest import STRAY, Manifest, Utterance

SECOND_COPY = "second copy"
EMODB_FILES = 535
_NAMES = "the public corpus's file names"
_EMODB_SECONDS = 1487.1
_SPEECH_FOLDER = re.compile(r"(?i)(?:\A|/)(?:wavs?|audio|speech|mic|clean|originals?)/")


@dataclass(frozen=True)
class KnownCorpus:
    """A naming rule, matched against the end of the whole path so that any sub-folder will do."""

    name: str
    description: str
    naming: str  # `speaker`, `emotion` and `take` together identify a recording
    emotions: Mapping[str, str]
    speaker: Callable[[re.Match[str]], str] = lambda match: match["speaker"].upper()
    amend: Callable[[Manifest], Manifest] = lambda corpus: corpus  # the corpus's own oddities
    # Where another corpus is named alike: what every one of its names must end in, to be guessed.
    rules: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        codes = "|".join(self.emotions)
        return re.compile(rf"/{self.naming.replace('EMOTION', codes)}\.\w+\Z", re.IGNORECASE)

    def match(self, absolute_path: str) -> re.Match[str] | None:
        return self._regex.search(absolute_path)

    def misfit(self, files: Sequence[str]) -> str | None:
        """The first of them that breaks one of its rules, and that rule."""
        for rule, ending in self.rules.items():
            obeys = re.compile(rf"{ending}\.\w+\Z").search
            if file := next((file for file in files if not obeys(file)), None):
                return f"{self.description.partition(':')[0]} has {rule}, unlike {file}"
        return None

    def read(self, root: Path, files: Sequence[str]) -> Manifest:
        base = root.resolve().as_posix()
        recordings, seen = [], set()
        for file in sorted(files, key=_preference):
            if match := self.match(f"{base}/{file}"):
                label, speaker = self.emotions.get(match["emotion"].lower()), self.speaker(match)
                take = (label, speaker, match["take"].lower())
                copy = SECOND_COPY if take in seen else None
                recordings.append(Utterance(file, label, speaker, left_out=copy))
                seen.add(take)
            else:
                recordings.append(Utterance(file, left_out=STRAY))
        return self.amend(
            Manifest(root, self.name, tuple(recordings), known_as=self.name, speakers_from=_NAMES)
        )


def _preference(file: str) -> tuple[bool, int, bool]:
    """Of several copies, the one used is lossless, nearest to the root, and filed as speech."""
    return extension(file) not in LOSSLESS, file.count("/"), not _SPEECH_FOLDER.search(file)


def _codes(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


def _leave_out(corpus: Manifest, name: str, reason: str) -> Manifest:
    """Leave out the files whose name starts as the regex `name` does, unless that is all."""
    starts = re.compile(name, re.IGNORECASE).match
    recordings = tuple(
        replace(r, left_out=reason) if r.speaker and starts(r.file.rpartition("/")[2]) else r
        for r in corpus.utterances
    )
    return corpus if all(r.left_out for r in recordings) else replace(corpus, utterances=recordings)


KNOWN = (
    KnownCorpus(
        "emodb",
        "Berlin EMO-DB: 03a01Wa.wav",
        r"(?P<speaker>\d\d)(?P<take>[ab]\d\d(?P<emotion>EMOTION)[a-z])",
        _codes("w=anger l=boredom e=disgust a=fear f=happiness t=sadness n=neutral"),
    ),
    KnownCorpus(
        "ravdess",
        "RAVDESS: 03-01-06-01-02-01-12.wav",
        # A video (01) repeats the sound of its audio file (03), so they are one take; 02 is mute.
        r"(?:0[13]|(?=02))(?P<take>(?:02)?-0[12]-(?P<emotion>EMOTION)(?:-0\d){3})"
        r"-(?P<speaker>\d\d)",
        _codes(
            "01=neutral 02=calm 03=happiness 04=sadness 05=anger 06=fear 07=disgust 08=surprise"
        ),
        amend=lambda corpus: _leave_out(
            _leave_out(corpus, "02-", "video without sound"), "0[13]-02", "song"
        ),
        rules={
            "24 actors": r"-(0[1-9]|1\d|2[0-4])",
            "two intensities, statements and repetitions": r"(-0[12]){3}-\d\d",
        },
    ),
    KnownCorpus(
        "banglaser",
        "BanglaSER: 03-01-04-02-03-01-34.wav",
        r"0[13]-01(?P<take>-(?P<emotion>EMOTION)(?:-0\d){3})-(?P<speaker>\d\d)",
        _codes("01=happiness 02=sadness 03=anger 04=surprise 05=neutral"),
        rules={
            "five emotions, each at one intensity": r"0[13]-01-(0[125]-01|0[34]-02)(-\d\d){3}",
            "34 actors": r"-(0[1-9]|[12]\d|3[0-4])",
            "three statements and repetitions": r"(-0[123]){2}-\d\d",
        },
    ),
    KnownCorpus(
        "enterface",
        "eNTERFACE'05: subject 1/anger/sentence 1/s1_an_1.avi",
        r"(?:subject[ _]?(?P<folder>\d+)/(?:[^/]+/){0,2})?"
        r"s_?(?P<speaker>\d+)_(?P<emotion>EMOTION)(?P<take>_\d|)(?:avi)?",
        _codes("an=anger di=disgust fe=fear ha=happiness sa=sadness su=surprise"),
        speaker=lambda match: match["folder"] or match["speaker"],  # subject 11's files say s12
        amend=lambda corpus: _leave_out(corpus, r"s\d+_\w\w\.", "not cut into sentences"),
    ),
    KnownCorpus(
        "cremad",
        "CREMA-D: 1074_IWL_ANG_XX.wav",
        r"(?P<speaker>1\d{3})_(?P<take>[a-z]{3}_(?P<emotion>EMOTION)_(?:XX?|LO|MD|HI))",
        _codes("ang=anger dis=disgust fea=fear hap=happiness neu=neutral sad=sadness"),
    ),
    KnownCorpus(
        "savee",
        "SAVEE: DC/a01.wav, DC_a01.wav or DC/a1.avi",
        r"(?P<speaker>DC|JE|JK|KL)[/_](?P<emotion>EMOTION)0?(?P<take>\d\d?)",
        _codes("a=anger d=disgust f=fear h=happiness n=neutral sa=sadness su=surprise"),
    ),
    KnownCorpus(
        "tess",
        "TESS: OAF_back_angry.wav",
        r"(?P<speaker>[OY]A)F?_(?P<take>[a-z]+)_(?P<emotion>EMOTION)",
        _codes(
            "angry=anger disgust=disgust fear=fear happy=happiness neutral=neutral ps=surprise "
            "sad=sadness"
        ),
        speaker=lambda match: match["speaker"].upper() + "F",  # one file lacks the F
    ),
    KnownCorpus(
        "casia",
        "CASIA: wangzhe/angry/201.wav",
        r"(?P<speaker>liuchan(?:hg|g)|wangzhe|zhaoquanyin|zhaozuoxiang)"
        r"/(?P<emotion>EMOTION)/(?P<take>\d+)",
        _codes(
            "angry=anger fear=fear happy=happiness neutral=neutral sad=sadness surprise=surprise"
        ),
        speaker=lambda match: match["speaker"].lower(),
    ),
    KnownCorpus(
        "iemocap",
        "IEMOCAP: Ses02F_impro07_F001.wav, labelled in dialog/EmoEvaluation",
        r"Ses(?P<session>\d\d)(?P<take>[FM]_\w+_(?P<speaker>[FM])\d{3})(?P<emotion>)",
        {},
        speaker=lambda match: f"Ses{match['session']}{match['speaker'].upper()}",
        amend=iemocap.with_labels,
    ),
)


_ALIKE = [corpus for corpus in KNOWN if corpus.rules]
_THIRD = re.compile(r"-03(-\d\d){1,2}\.\w+\Z")  # statement or repetition


def read_known(root: Path, files: Sequence[str]) -> Manifest | None:
    """The public corpus, or corpora, whose naming most of the files follow."""
    sample = files[:: len(files) // 100 + 1]
    if sum(map(len, _following(root, sample).values())) <= len(sample) / 2:
        return None
    own = _following(root, files)
    if (sorted_out := _told_apart([f for one in _ALIKE for f in own.pop(one.name, [])])) is None:
        return None
    own |= sorted_out
    # One file of another naming is a stray, not a corpus.
    present = [corpus for corpus in KNOWN if len(own[corpus.name]) > 1]
    if len(present) < 2:
        return max(KNOWN, key=lambda corpus: len(own[corpus.name])).read(root, files)
    parts = [corpus.read(root, own[corpus.name]) for corpus in present]
    named = {one.file: replace(one, corpus=p.known_as) for p in parts for one in p.utterances}
    return Manifest(
        root,
        ", ".join(part.layout for part in parts),
        tuple(named.get(file) or Utterance(file, left_out=STRAY) for file in files),
        why_unlabelled=next(filter(None, (part.why_unlabelled for part in parts)), None),
        speakers_from=_NAMES,
    )


def why_not_known(root: Path, files: Sequence[str]) -> str | None:
    """If they are only named like a public corpus, what does not fit."""
    own = _following(root, files)
    alike = [file for corpus in _ALIKE for file in own[corpus.name]]
    if len(alike) <= len(files) / 2 or _told_apart(alike) is not None:
        return None
    reasons = (one.misfit(alike) or f"they may be part of {one.name}" for one in _ALIKE)
    return (
        f"The names were not taken for a public corpus: {'; '.join(reasons)}. If they do use such "
        f"codes, set corpus.layout to {' or '.join(corpus.name for corpus in _ALIKE)}."
    )


def _following(root: Path, files: Sequence[str]) -> dict[str, list[str]]:
    """By the first corpus whose naming they follow."""
    base, found = root.resolve().as_posix(), defaultdict(list)
    for file in files:
        if corpus := next((c for c in KNOWN if c.match(f"{base}/{file}")), None):
            found[corpus.name].append(file)
    return found


def _told_apart(files: list[str], depth: int = 0) -> dict[str, list[str]] | None:
    """By the corpus whose rules they all obey or, failing that, all in each of their folders."""
    fitting = [one for one in _ALIKE if not one.misfit(files)]
    if fitting[1:] and len({file[-14:-12] for file in map(without_extension, files)}) > 3:
        return None  # so many emotions, all at BanglaSER's intensities, are no chance
    # A 25th actor alone may be someone's addition to RAVDESS.
    if fitting and (fitting[0] is _ALIKE[0] or any(map(_THIRD.search, files))):
        return {fitting[0].name: files}
    folders = defaultdict(list)
    found: dict[str, list[str]] = defaultdict(list)
    for file in files:
        *path, _ = file.split("/")
        if len(path) <= depth:
            return None
        folders[path[depth]].append(file)
    for inside in folders.values():
        if (own := _told_apart(inside, depth + 1)) is None:
            return None
        for name, theirs in own.items():
            found[name] += theirs
    return found


def speaker_from_name(path: Path) -> str | None:
    """The speaker of a file that follows a known corpus's naming."""
    absolute = (path.parent.resolve() / path.name).as_posix()
    return next((c.speaker(match) for c in KNOWN if (match := c.match(absolute))), None)


def emodb_problems(durations: Mapping[str, float]) -> list[str]:
    """What sets this copy of EMO-DB (file -> seconds) apart from the released one."""
    problems = []
    if len(durations) < EMODB_FILES:
        problems.append(f"EMO-DB is incomplete: {len(durations)} of its {EMODB_FILES} recordings.")
    # In the original, no length is common.
    seconds = sorted(durations.values())
    at_longest = sum(length > seconds[-1] - 0.002 for length in seconds)
    shortened = len(seconds) == EMODB_FILES and sum(seconds) < 0.98 * _EMODB_SECONDS
    if at_longest >= max(4, len(seconds) / 20):
        problems.append(f"EMO-DB is cropped: {at_longest} recordings end at {seconds[-1]:.1f} s.")
    elif shortened:
        problems.append(f"EMO-DB is cropped: {sum(seconds):,.0f} s of {_EMODB_SECONDS:,.0f} s.")
    return [f"{problem} `ser download emodb` fetches the original." for problem in problems]
