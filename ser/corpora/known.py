"""The public corpora, whose file names give the speaker and the emotion."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ser.corpora import iemocap
from ser.corpora.files import LOSSLESS, extension
from ser.corpora.manifest import STRAY, Manifest, Utterance

DUPLICATE = "second copy"  # results.json and manifest.csv store this reason
FROM_FILE_NAMES = "the public corpus's file names"

_SPEECH_FOLDER = re.compile(r"(?i)(?:\A|/)(?:wavs?|audio|speech|mic|clean|originals?)/")


@dataclass(frozen=True)
class KnownCorpus:
    """A naming rule, matched against the end of the whole path so that any sub-folder will do."""

    name: str
    description: str
    # A regex whose groups `speaker`, `emotion` and `take` together identify a recording.
    # EMOTION stands for any of the codes.
    naming: str
    emotions: Mapping[str, str]  # labels by their codes, in lower case
    speaker: Callable[[re.Match[str]], str] = lambda match: match["speaker"].upper()
    amend: Callable[[Manifest], Manifest] = lambda corpus: corpus  # the corpus's own oddities
    # Where another corpus is named alike: facts about this one, each with a regex that all its
    # names end in. It is only guessed for files that obey them.
    rules: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def _regex(self) -> re.Pattern[str]:
        codes = "|".join(self.emotions)
        return re.compile(rf"/{self.naming.replace('EMOTION', codes)}\.\w+\Z", re.IGNORECASE)

    def match(self, absolute_path: str) -> re.Match[str] | None:
        return self._regex.search(absolute_path)

    def broken_rule(self, files: Sequence[str]) -> str | None:
        """Name the first of the `rules` that some file breaks, and that file."""
        title = self.description.partition(":")[0]
        for rule, ending in self.rules.items():
            regex = re.compile(rf"{ending}\.\w+\Z")
            for file in files:
                if not regex.search(file):
                    return f"{title} has {rule}, unlike {file}"
        return None

    def read(self, root: Path, files: Sequence[str]) -> Manifest:
        """Label the files by their names, and leave out strays and duplicates."""
        base = root.resolve().as_posix()
        utterances = []
        takes = set()
        for file in sorted(files, key=_preference):
            match = self.match(f"{base}/{file}")
            if match is None:
                utterances.append(Utterance(file, left_out=STRAY))
                continue
            label = self.emotions.get(match["emotion"].lower())
            speaker = self.speaker(match)
            take = (label, speaker, match["take"].lower())
            left_out = DUPLICATE if take in takes else None
            utterances.append(Utterance(file, label, speaker, left_out=left_out))
            takes.add(take)
        manifest = Manifest(
            root, self.name, tuple(utterances), known_as=self.name, speakers_from=FROM_FILE_NAMES
        )
        return self.amend(manifest)


def _preference(file: str) -> tuple[bool, int, bool]:
    """Rank duplicates: the first is lossless, nearest to the root, and filed as speech."""
    return extension(file) not in LOSSLESS, file.count("/"), not _SPEECH_FOLDER.search(file)


def _codes(text: str) -> dict[str, str]:
    """Read pairs of the form `code=label`."""
    return dict(pair.split("=") for pair in text.split())


def _leave_out(corpus: Manifest, name_start: str, reason: str) -> Manifest:
    """Leave out the files whose names start with the regex `name_start`, unless that is all."""
    regex = re.compile(name_start, re.IGNORECASE)

    def checked(utterance: Utterance) -> Utterance:
        name = utterance.file.rpartition("/")[2]
        if utterance.speaker and regex.match(name):
            return replace(utterance, left_out=reason)
        return utterance

    amended = replace(corpus, utterances=tuple(map(checked, corpus.utterances)))
    return amended if amended.usable else corpus


def _ravdess_speech(corpus: Manifest) -> Manifest:
    with_sound = _leave_out(corpus, "02-", "video without sound")
    return _leave_out(with_sound, "0[13]-02", "song")


KNOWN = (
    KnownCorpus(
        name="emodb",
        description="Berlin EMO-DB: 03a01Wa.wav",
        naming=r"(?P<speaker>\d\d)(?P<take>[ab]\d\d(?P<emotion>EMOTION)[a-z])",
        emotions=_codes("w=anger l=boredom e=disgust a=fear f=happiness t=sadness n=neutral"),
    ),
    KnownCorpus(
        name="ravdess",
        description="RAVDESS: 03-01-06-01-02-01-12.wav",
        # A video (01) repeats the sound of its audio file (03), so they are one take; 02 is mute.
        naming=r"(?:0[13]|(?=02))(?P<take>(?:02)?-0[12]-(?P<emotion>EMOTION)(?:-0\d){3})"
        r"-(?P<speaker>\d\d)",
        emotions=_codes(
            "01=neutral 02=calm 03=happiness 04=sadness 05=anger 06=fear 07=disgust 08=surprise"
        ),
        amend=_ravdess_speech,
        rules={
            "24 actors": r"-(0[1-9]|1\d|2[0-4])",
            "two intensities, statements and repetitions": r"(-0[12]){3}-\d\d",
        },
    ),
    KnownCorpus(
        name="banglaser",
        description="BanglaSER: 03-01-04-02-03-01-34.wav",
        naming=r"0[13]-01(?P<take>-(?P<emotion>EMOTION)(?:-0\d){3})-(?P<speaker>\d\d)",
        emotions=_codes("01=happiness 02=sadness 03=anger 04=surprise 05=neutral"),
        rules={
            "five emotions, each at one intensity": r"0[13]-01-(0[125]-01|0[34]-02)(-\d\d){3}",
            "34 actors": r"-(0[1-9]|[12]\d|3[0-4])",
            "three statements and repetitions": r"(-0[123]){2}-\d\d",
        },
    ),
    KnownCorpus(
        name="enterface",
        description="eNTERFACE'05: subject 1/anger/sentence 1/s1_an_1.avi",
        naming=r"(?:subject[ _]?(?P<folder>\d+)/(?:[^/]+/){0,2})?"
        r"s_?(?P<speaker>\d+)_(?P<emotion>EMOTION)(?P<take>_\d|)(?:avi)?",
        emotions=_codes("an=anger di=disgust fe=fear ha=happiness sa=sadness su=surprise"),
        speaker=lambda match: match["folder"] or match["speaker"],  # subject 11's files say s12
        amend=lambda corpus: _leave_out(corpus, r"s\d+_\w\w\.", "not cut into sentences"),
    ),
    KnownCorpus(
        name="cremad",
        description="CREMA-D: 1074_IWL_ANG_XX.wav",
        naming=r"(?P<speaker>1\d{3})_(?P<take>[a-z]{3}_(?P<emotion>EMOTION)_(?:XX?|LO|MD|HI))",
        emotions=_codes("ang=anger dis=disgust fea=fear hap=happiness neu=neutral sad=sadness"),
    ),
    KnownCorpus(
        name="savee",
        description="SAVEE: DC/a01.wav, DC_a01.wav or DC/a1.avi",
        naming=r"(?P<speaker>DC|JE|JK|KL)[/_](?P<emotion>EMOTION)0?(?P<take>\d\d?)",
        emotions=_codes("a=anger d=disgust f=fear h=happiness n=neutral sa=sadness su=surprise"),
    ),
    KnownCorpus(
        name="tess",
        description="TESS: OAF_back_angry.wav",
        naming=r"(?P<speaker>[OY]A)F?_(?P<take>[a-z]+)_(?P<emotion>EMOTION)",
        emotions=_codes(
            "angry=anger disgust=disgust fear=fear happy=happiness neutral=neutral ps=surprise "
            "sad=sadness"
        ),
        speaker=lambda match: match["speaker"].upper() + "F",  # one file lacks the F
    ),
    KnownCorpus(
        name="casia",
        description="CASIA: wangzhe/angry/201.wav",
        naming=r"(?P<speaker>liuchan(?:hg|g)|wangzhe|zhaoquanyin|zhaozuoxiang)"
        r"/(?P<emotion>EMOTION)/(?P<take>\d+)",
        emotions=_codes(
            "angry=anger fear=fear happy=happiness neutral=neutral sad=sadness surprise=surprise"
        ),
        speaker=lambda match: match["speaker"].lower(),
    ),
    KnownCorpus(
        name="iemocap",
        description="IEMOCAP: Ses02F_impro07_F001.wav, labelled in dialog/EmoEvaluation",
        naming=r"Ses(?P<session>\d\d)(?P<take>[FM]_\w+_(?P<speaker>[FM])\d{3})(?P<emotion>)",
        emotions={},
        speaker=lambda match: f"Ses{match['session']}{match['speaker'].upper()}",
        amend=iemocap.with_labels,
    ),
)


def speaker_from_name(path: Path) -> str | None:
    """Return the speaker of a file that follows a public corpus's naming."""
    absolute_path = (path.parent.resolve() / path.name).as_posix()
    for corpus in KNOWN:
        if match := corpus.match(absolute_path):
            return corpus.speaker(match)
    return None
