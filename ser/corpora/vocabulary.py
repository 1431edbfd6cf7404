"""Words for emotions in about twenty languages, and the folder names that are none."""

import re
import unicodedata
from collections.abc import Collection


def _words(text: str) -> list[str]:
    """Return the runs of letters, without case or accents: `01_Colère` gives `colere`."""
    decomposed = unicodedata.normalize("NFKD", text.upper().casefold())  # upper: Turkish i
    unaccented = "".join(c for c in decomposed if not unicodedata.category(c).startswith("M"))
    return re.findall(r"[^\W\d_]+", unaccented)


# Two-letter codes are missing on purpose: they look like speakers' initials.
_SYNONYMS = {
    "anger": """
        angry mad ang Ärger Aerger ärgerlich Wut wütend Zorn colère fâché arrabbiato enfadado
        enfado enojado enojo ira rabbia rabia raiva arg boos ilska vrede woede gniew hněv
        złość kizgin öfke giận marah гнев гнів злость θυμός خشم غاضب غضب क्रोध गुस्सा 怒 愤怒
        憤怒 生气 生氣 怒り 분노 화남""",
    "boredom": """
        bored bor gelangweilt Langeweile ennui aburrimiento noia tédio nuda скука 无聊""",
    "calm": "calmness cal ruhig calme calma sakin спокойствие 平静 平靜",
    "disgust": """
        disgusted dis disg Ekel dégoût asco desgosto disgusto nojo walging wstręt iğrenme
        jijik отвращение αηδία اشمئزاز घृणा 厌恶 厭惡 嫌悪 혐오""",
    "excitement": "excited exc 兴奋",
    "fear": """
        afraid fearful frightened scared fea Angst ängstlich Furcht peur medo miedo paura bang
        rädsla strach korku takut страх φόβος ترس خوف डर भय 害怕 恐惧 恐懼 恐れ 恐怖 공포""",
    "frustration": "frustrated fru",
    "happiness": """
        happy joy joyful hap Freude fröhlich Glück glücklich heureux joie joyeux alegre
        alegría felice felicidad felicidade felicità feliz gioia blij glad glæde glädje
        vreugde radost radość mutlu mutluluk bahagia senang vui радость радість счастье χαρά
        سعادة سعيد شادی فرح खुश खुशी 喜 喜悦 开心 開心 快乐 快樂 高兴 高興 喜び 기쁨 행복""",
    "neutral": """
        neutrality neu neut ntr neutre neutra neutrale neutro neutraal neutralny nötr netral
        нейтрально нейтральный ουδέτερο خنثی محايد तटस्थ 中性 中立 平常 중립""",
    "sadness": """
        sad Trauer traurig Traurigkeit triste tristesse tristeza tristezza ledsen sorg
        verdriet verdrietig smutek üzgün üzüntü buồn sedih грусть печаль сум λύπη حزن حزين غم
        उदास दुख 伤心 傷心 哀 悲伤 悲傷 难过 悲しみ 슬픔""",
    "surprise": """
        surprised suprise suprised sur surp überrascht Überraschung Ueberraschung surpris
        sorpresa surpresa verbazing şaşkin terkejut удивление έκπληξη आश्चर्य 惊讶 驚訝 惊奇
        驚き 놀람""",
    "positive": "pos positiv positif positivo 正面 积极",
    "negative": "neg negativ négatif negativo 消极 负面",
}
# These match only themselves: anxiety is not fear, nor rage plain anger.
_OTHERS = """
    aggressive agitated amused amusement annoyance annoyed anxiety anxious aroused ashamed
    cheerful confident confused confusion contempt content contentment cry crying depressed
    depression despair disappointed disappointment disgusting dissatisfied distress distressed
    elated elation embarrassed emotional enthusiasm enthusiastic friendly furious grief guilt
    interest interested irritated irritation laugh laughter love nervous pain panic pleasant
    pleased pleasure polite pride proud rage relaxed relief rude sarcasm sarcastic
    satisfaction satisfied shame sleepiness sleepy sorrow stress stressed tenderness tense
    tired unhappy unpleasant unstressed upset worried worry high low medium mid normal
    baseline active passive anx 烦躁 불안"""
_EMOTIONS = {word: word for word in _words(_OTHERS)} | {
    word: emotion for emotion, words in _SYNONYMS.items() for word in _words(f"{emotion} {words}")
}
# Words that may stand beside an emotion in a folder's name, as in `very angry`.
_QUALIFIERS = frozenset(
    _words("""arousal audio class clips cold emotion files hot label mild no non not samples
        speech strong valence very voice wav""")
)
# Classes beside an emotion, but no evidence without one.
_LEFTOVERS = frozenset({"other", "others", "rest", "unknown"})
_MIN_EMOTION_SHARE = 0.4

_SPLIT = re.compile(
    r"(train(ing)?|test(ing)?|dev(el(opment)?)?|val(id(ation)?)?|eval(uation)?)([ _-]?(set|data))?",
    re.IGNORECASE,
)
# A folder that is surely one speaker's.
PERSON = re.compile(r"(speaker|spk|actor|subject|participant)[ _-]?\d+", re.IGNORECASE)
# A folder that only files recordings away, and is neither a class nor a speaker.
# `male` is a group of speakers, but `male1` is a speaker.
FILING = re.compile(
    rf"({_SPLIT.pattern}|audios?|wavs?|flac|mp3|clips|data|files|recordings|batch|day|fold|part"
    r"|sentence|session|split|take)[ _-]?\d*|(fe)?males?|(wo)?men|batch[ _-]?[a-z]"
    r"|(19|20)\d\d[_.-]\d\d?([_.-]\d\d?)?|strong|mild|weak|intense|.*\.parquet",
    re.IGNORECASE,
)


def emotion_meant(label: str) -> str | None:
    """Return, in English, the emotion that a one-word label names: `01_Colère` gives `anger`."""
    words = _words(label)
    return _EMOTIONS.get(words[0]) if len(words) == 1 else None


def without_numbers(name: str) -> tuple[str, ...]:
    """Return the words of a name, which `anger` shares with `03_Anger`."""
    return tuple(_words(name))


def emotion_share(names: Collection[str]) -> float:
    """Return the share of the names that are emotions, or 0 if too few are to be sure."""
    emotions = [name for name in names if _is_emotion(name)]
    share = len(emotions) / len(names)
    if share < _MIN_EMOTION_SHARE:
        return 0.0
    # One match alone may be a speaker called Joy.
    several_emotions = len(set(map(without_numbers, emotions))) > 1
    nothing_else = all(_is_emotion(name) or name.lower() in _LEFTOVERS for name in names)
    return share if several_emotions or nothing_else else 0.0


def _is_emotion(name: str) -> bool:
    words = set(_words(name)) - _QUALIFIERS
    return bool(words) and words <= _EMOTIONS.keys()
