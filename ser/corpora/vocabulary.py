"""Tell folders named after emotions from folders named after people, or after neither."""

import re
import unicodedata
from collections.abc import Collection


def _words(text: str) -> list[str]:
    """Runs of letters, without case or accents: `01_Colère` gives `colere`."""
    letters = unicodedata.normalize("NFKD", text.upper().casefold())  # upper: Turkish i
    return re.findall(
        r"[^\W\d_]+", "".join(c for c in letters if unicodedata.category(c)[0] != "M")
    )


# Two-letter codes are missing on purpose: they look like speakers' initials.
_BY_LANGUAGE = {
    "English": """
        afraid aggressive agitated amused amusement anger angry annoyance annoyed anxiety anxious
        aroused ashamed bored boredom calm calmness cheerful confident confused confusion contempt
        content contentment cry crying depressed depression despair disappointed disappointment
        disgust disgusted disgusting dissatisfied distress distressed elated elation embarrassed
        emotional enthusiasm enthusiastic excited excitement fear fearful friendly frightened
        frustrated frustration furious grief guilt happiness happy interest interested irritated
        irritation joy joyful laugh laughter love mad nervous neutral neutrality pain panic pleasant
        pleased pleasure polite pride proud rage relaxed relief rude sad sadness sarcasm sarcastic
        satisfaction satisfied scared shame sleepiness sleepy sorrow stress stressed surprise
        surprised suprise suprised tenderness tense tired unhappy unpleasant unstressed upset
        worried worry""",
    "scales": "positive negative high low medium mid normal baseline active passive",
    "short": "ang anx bor cal dis disg exc fea fru hap neg neu neut ntr pos sur surp",
    "German": """
        Ärger Aerger ärgerlich Angst ängstlich Ekel Freude fröhlich Furcht gelangweilt Glück
        glücklich Langeweile negativ positiv ruhig Trauer traurig Traurigkeit überrascht
        Überraschung Ueberraschung Wut wütend Zorn""",
    "French": """
        calme colère dégoût ennui fâché heureux joie joyeux négatif neutre peur positif surpris
        triste tristesse""",
    "Spanish, Portuguese, Italian": """
        aburrimiento alegre alegría arrabbiato asco calma desgosto disgusto enfadado enfado enojado
        enojo felice felicidad felicidade felicità feliz gioia ira medo miedo negativo neutra
        neutrale neutro noia nojo paura positivo rabbia rabia raiva sorpresa surpresa tédio
        tristeza tristezza""",
    "Dutch, Nordic": """
        arg bang blij boos glad glæde glädje ilska ledsen neutraal rädsla sorg verbazing verdriet
        verdrietig vrede vreugde walging woede""",
    "Polish, Czech": "gniew hněv neutralny nuda radost radość smutek strach wstręt złość",
    "Turkish": "iğrenme kizgin korku mutlu mutluluk nötr öfke sakin şaşkin üzgün üzüntü",
    "Indonesian, Vietnamese": """
        bahagia buồn giận jijik marah netral sedih senang takut terkejut vui""",
    "Russian, Ukrainian": """
        гнев гнів грусть злость нейтрально нейтральный отвращение печаль радость радість скука
        спокойствие страх сум счастье удивление""",
    "Greek": "αηδία έκπληξη θυμός λύπη ουδέτερο φόβος χαρά",
    "Arabic, Persian": "اشمئزاز ترس حزن حزين خشم خنثی خوف سعادة سعيد شادی غاضب غضب غم فرح محايد",
    "Hindi": "आश्चर्य उदास क्रोध खुश खुशी गुस्सा घृणा डर तटस्थ दुख भय",
    "Chinese": """
        中性 中立 伤心 傷心 兴奋 厌恶 厭惡 哀 喜 喜悦 害怕 平静 平靜 开心 開心 快乐 快樂 怒 恐惧
        恐懼 悲伤 悲傷 惊讶 驚訝 惊奇 愤怒 憤怒 无聊 正面 消极 烦躁 生气 生氣 积极 负面
        难过 高兴 高興""",
    "Japanese": "喜び 嫌悪 平常 怒り 恐れ 恐怖 悲しみ 驚き",
    "Korean": "공포 기쁨 놀람 분노 불안 슬픔 중립 행복 혐오 화남",
}
_EMOTIONS = frozenset(_words(" ".join(_BY_LANGUAGE.values())))
_QUALIFIERS = frozenset(
    _words("""arousal audio class clips cold emotion files hot label mild no non not samples
        speech strong valence very voice wav""")
)
# Classes beside an emotion, but no evidence without one.
_LEFTOVERS = frozenset({"other", "others", "rest", "unknown"})
_FAIR_SHARE = 0.4

SPLIT = re.compile(
    r"(train(ing)?|test(ing)?|dev(el(opment)?)?|val(id(ation)?)?|eval(uation)?)([ _-]?(set|data))?",
    re.IGNORECASE,
)
PERSON = re.compile(r"(speaker|spk|actor|subject|participant)?[ _-]?\d+", re.IGNORECASE)
# `male` is a group of speakers, but `male1` is a speaker.
FILING = re.compile(
    rf"({SPLIT.pattern}|audios?|wavs?|flac|mp3|clips|data|files|recordings|batch|day|fold|part"
    r"|sentence|session|split|take)[ _-]?\d*|(fe)?males?|(wo)?men|batch[ _-]?[a-z]"
    r"|(19|20)\d\d[_.-]\d\d?([_.-]\d\d?)?|strong|mild|weak|intense",
    re.IGNORECASE,
)


def emotion_share(names: Collection[str]) -> float:
    """The share of sibling folders named after emotions, or 0 if too few to be sure."""
    meanings = {tuple(_words(name)) for name in names if _is_emotion(name)}
    share = sum(map(_is_emotion, names)) / len(names)
    # One match alone may be a speaker called Joy.
    sure = len(meanings) > 1 or all(_is_emotion(n) or n.lower() in _LEFTOVERS for n in names)
    return share if sure and share >= _FAIR_SHARE else 0.0


def _is_emotion(name: str) -> bool:
    words = set(_words(name)) - _QUALIFIERS
    return bool(words) and words <= _EMOTIONS
