"""An ELAN annotation (.eaf) as a sheet."""

import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ser.corpora.files import LOSSLESS
from ser.corpora.tables.columns import Columns
from ser.corpora.tables.sheets import Sheet
from ser.corpora.tables.tiers import Interval, Tier, tier_sheet
from ser.runtime.errors import SerError


def is_elan(text: str) -> bool:
    return text.lstrip().startswith("<") and "<ANNOTATION_DOCUMENT" in text[:2_000]


def elan_sheet(path: Path, text: str, columns: Columns) -> Sheet:
    """A row for each annotation of the label tiers, whose participants are the speakers."""
    try:
        document = ElementTree.fromstring(text.lstrip())
        file, origin_ms = _recording(path, document)
        spans = _spans(document, origin_ms)
        tiers = [_tier(element, spans) for element in document.iter("TIER")]
    except (ElementTree.ParseError, KeyError, ValueError):
        raise SerError(f"{path} is not a whole ELAN file. Open it, and save it again.") from None
    used = [tier for tier in tiers if tier.intervals or tier.name != "default"]  # ELAN adds that
    return tier_sheet(path, file, used or tiers, columns)


def _recording(path: Path, document: Element) -> tuple[str, int]:
    """The name of the linked recording, and the time in it at which ELAN's clock starts."""
    linked = document.findall("HEADER/MEDIA_DESCRIPTOR")
    if not linked:
        return path.name, 0
    media = min(linked, key=lambda link: not link.get("MIME_TYPE", "").startswith("audio"))
    name = re.split(r"[/\\]", unquote(media.attrib["MEDIA_URL"]))[-1]
    namesake = any(path.with_suffix(f".{extension}").exists() for extension in LOSSLESS)
    renamed = namesake and not (path.parent / name).exists()
    if renamed or not name:
        name = path.name
    return name, int(media.get("TIME_ORIGIN", 0))


def _spans(document: Element, origin_ms: int) -> dict[str, tuple[int, str, str]]:
    """Each annotation's number, start and end, by its id. One that ELAN has not timed has none."""
    times = {
        slot.attrib["TIME_SLOT_ID"]: str((int(slot.attrib["TIME_VALUE"]) + origin_ms) / 1_000)
        for slot in document.iter("TIME_SLOT")
        if "TIME_VALUE" in slot.attrib
    }
    annotations = {
        element.attrib["ANNOTATION_ID"]: element.attrib
        for element in document.iterfind("TIER/ANNOTATION/*")
    }
    depth = len(document.findall("TIER"))
    spans = {}
    for number, (name, timed) in enumerate(annotations.items(), 1):
        for _ in range(depth):  # one on a dependent tier takes its parent's times
            if "ANNOTATION_REF" not in timed:
                break
            timed = annotations[timed["ANNOTATION_REF"]]
        start, end = times.get(timed["TIME_SLOT_REF1"]), times.get(timed["TIME_SLOT_REF2"])
        if start and end:
            spans[name] = number, start, end
    return spans


def _tier(element: Element, spans: dict[str, tuple[int, str, str]]) -> Tier:
    name, speaker = element.attrib["TIER_ID"], element.get("PARTICIPANT", "").strip()
    intervals: list[Interval] = []
    untimed = 0
    for annotation in element.iterfind("ANNOTATION/*"):
        if span := spans.get(annotation.attrib["ANNOTATION_ID"]):
            number, start, end = span
            text = annotation.findtext("ANNOTATION_VALUE", "").strip()
            intervals.append(Interval(number, start, end, text))
        else:
            untimed += 1
    intervals.sort(key=lambda interval: float(interval.start))
    # `emotion@Ann` and `Ann-emotion` are each Ann's tier of emotions.
    topic = name.partition("@")[0]
    if speaker:
        mark = re.escape(speaker)
        topic = re.sub(rf"(?i)\A{mark}[\W_]+|[\W_]+{mark}\W*\Z", "", topic)
    aliases = name, element.get("LINGUISTIC_TYPE_REF", "")
    return Tier(topic or name, intervals, speaker=speaker, aliases=aliases, untimed=untimed)
