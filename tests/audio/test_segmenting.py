import numpy as np
import pytest
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st
from support import keypad, noise, speech

from ser.audio import RATE
from ser.audio.bands import STEP, Spectrogram
from ser.audio.detector import DELAY, Detector
from ser.audio.lengths import Lengths, cuts
from ser.audio.read import read
from ser.audio.segment import Segmenter, as_one_utterance
from ser.audio.speech import prepare
from ser.audio.turns import Turn, TurnSegmenter
from ser.runtime.errors import AudioError


def pieces(signal, segmenter=None, size=10**9, **options):
    block = np.asarray(signal, np.float32).reshape(len(signal), -1)
    segmenter = segmenter or Segmenter(Lengths(), **options)
    found = [p for at in range(0, len(block), size) for p in segmenter.push(block[at : at + size])]
    return [segment for segment in found + segmenter.flush() if segment.speech is not None]


def strung(clips, gaps):
    """The clips with silence after each, and the time at which each starts."""
    parts = [np.pad(clip, (0, round(gap * RATE))) for clip, gap in zip(clips, gaps, strict=True)]
    return np.concatenate(parts), np.cumsum([0, *map(len, parts[:-1])]) / RATE


def test_the_detector_answers_once_for_each_frame_whatever_the_gain_or_the_blocks():
    def odds(blocks):
        spectrogram, detector = Spectrogram(), Detector()
        powers = [*map(spectrogram.push, blocks), spectrogram.flush(DELAY)]
        return np.concatenate([detector.push(power) for power in powers])[DELAY:]

    signal = np.pad(speech(), RATE)
    whole = odds([signal])
    assert len(whole) == -(-len(signal) // STEP)
    spoken = np.flatnonzero(whole[:, 0] > 0) * STEP / RATE
    assert (spoken[0], spoken[-1]) == pytest.approx((1.1, len(signal) / RATE - 1.1), abs=0.15)
    np.testing.assert_allclose(odds(np.array_split(signal / 10, 97)), whole, atol=0.5)
    np.testing.assert_allclose(odds(np.array_split(signal, 397)), whole, atol=1e-3)


def test_only_speech_is_heard(random):
    time = np.arange(4 * RATE) / RATE
    siren = scipy.signal.square(2 * np.pi * np.cumsum(900 + 300 * np.sin(9 * time)) / RATE) / 4
    ring = (np.sin(2 * np.pi * 440 * time) + np.sin(2 * np.pi * 480 * time)) * (time % 1.5 < 1) / 4
    others = [np.zeros(RATE), keypad(), siren, ring, speech()[2_000:4_000], np.ones(5)]
    others += [noise(random, seconds, 0.1, colour) for colour in (0, 1, 2) for seconds in (1, 10)]
    assert [len(pieces(signal)) for signal in others] == [0] * len(others)
    assert pieces(speech() + noise(random, 3, 0.03)[: len(speech())])


def test_real_speech_is_heard_and_real_sounds_are_not(shared_data):
    def heard(paths):
        return np.mean([bool(pieces(read(path))) for path in paths])

    assert heard(sorted(shared_data.glob("emodb/wav/*.wav"))[::5]) == 1
    assert heard(sorted(shared_data.glob("ravdess/*/*.flac"))[::13]) >= 0.99
    assert heard(shared_data.glob("sounds/*.ogg")) <= 0.05


def test_words_in_silence_are_heard(shared_data):
    def word(path):
        sentence = prepare(read(path))
        return np.pad(sentence[: 7 * RATE // 10], 2 * RATE)

    paths = sorted(shared_data.glob("emodb/wav/*.wav"))[::5]
    assert np.mean([bool(pieces(word(path))) for path in paths]) >= 0.99


def test_a_clean_clip_is_prepared_as_it_is_for_training(random):
    clip = speech("sadness")
    for signal in (clip, np.r_[noise(random, 0.6, 1e-3), clip, noise(random, 1.9, 1e-3)]):
        (piece,) = pieces(signal)
        np.testing.assert_allclose(piece.speech, prepare(clip), atol=1e-6)


def test_tones_that_adjoin_speech_stay_out_of_it():
    clip = speech()[1_600:-1_600]
    (piece,) = pieces(np.r_[keypad(), clip, keypad()])
    assert piece.source == pytest.approx((3, 3 + len(clip) / RATE), abs=0.2)


@pytest.mark.parametrize("hiss", [0, 1e-3])
def test_every_utterance_of_a_long_stream_is_found_once(random, hiss):
    clips = [speech(seed=seed) * random.uniform(0.2, 1) for seed in range(70)]
    signal, starts = strung(clips, random.uniform(0.6, 2, 70))
    found = pieces(signal + random.normal(0, hiss, len(signal)))
    np.testing.assert_allclose([segment.start for segment in found], starts, atol=0.2)
    assert all(segment.last for segment in found)


def test_quick_turns_are_cut_between_the_turns(random):
    clips = [speech("sadness", seed % 6, seed)[1_600:-1_600] for seed in range(30)]
    signal, starts = strung(clips, random.uniform(0.1, 0.3, 30))  # and 60 ms of hiss
    found = pieces(signal + random.normal(0, 3e-4, len(signal)))
    np.testing.assert_allclose([segment.start for segment in found], starts, atol=0.2)
    assert [segment.last for segment in found].count(True) == 1


def test_speech_without_pauses_is_cut_into_known_lengths_with_nothing_lost():
    signal = np.concatenate([speech(seed=seed)[1_600:-1_600] for seed in range(10)] * 4)
    seconds = [segment.end - segment.start for segment in pieces(signal)]
    assert 1.1 < min(seconds) <= max(seconds) < 4.2
    assert sum(seconds) == pytest.approx(len(signal) / RATE, rel=0.03)


@pytest.mark.parametrize(("pause", "utterances"), [(0.15, 4), (0.5, 3), (1, 2), (3, 1)])
def test_the_pause_decides_where_utterances_end_in_any_file(pause, utterances):
    clip = speech("anger")[1_600:-1_600]
    signal, _ = strung([clip] * 4, [0.25, 0.75, 2, 0])
    assert sum(segment.last for segment in pieces(signal, pause=pause)) == utterances


@settings(max_examples=15)
@given(st.integers(50, 40_000))
def test_the_size_of_the_blocks_changes_nothing(size):
    left, _ = strung([speech(seed=seed) for seed in range(7)], [0.1, 0, 0, 0, 0.9, 0.3, 0.05])
    signal = np.c_[left, np.roll(left, 30_000)]
    whole, parts = (pieces(signal, size=n, channels=2) for n in (10**9, size))
    facts = [
        [(p.channel, p.start, p.end, p.source, p.last) for p in segments]
        for segments in (whole, parts)
    ]
    assert facts[0] == facts[1]


def test_an_utterance_is_answered_within_a_second_and_nothing_is_held_for_long():
    segmenter, clip = Segmenter(Lengths()), speech()[:-1_600, None]
    assert segmenter.push(clip) == []
    assert len(segmenter.push(np.zeros((9 * RATE // 10, 1), np.float32))) == 1
    for block in [np.zeros_like(clip)] * 20 + [clip[1_600:]] * 40:
        segmenter.push(block)
        assert len(segmenter._channels[0]._history._samples) < 10 * RATE


def test_crosstalk_is_dropped_but_a_quiet_interruption_is_not():
    loud = np.concatenate([np.pad(speech(seed=seed), 12_000) for seed in range(8)])
    quiet = loud / 50
    interruption = speech("sadness", 3) / 12
    quiet[12_000:][: len(interruption)] += interruption
    found = pieces(np.c_[loud, quiet], channels=2)
    assert sorted(segment.channel for segment in found) == [1] * 8 + [2]


def call(delay_ms, below_db):
    """Four turns each, and the times of the first channel's. Its last is on top of the other's."""
    far, far_starts = strung([speech("anger", 3, seed) for seed in range(4)], [3] * 4)
    starts = [*(far_starts[1:] - 2.4), far_starts[-1] + 0.2]
    near = np.roll(far, delay_ms * RATE // 1_000) * 10 ** (-below_db / 20)
    for seed, start in enumerate(starts):
        turn = speech("neutral", 0, seed)
        near[round(start * RATE) :][: len(turn)] += turn * far.max() / turn.max()
    return np.c_[near, far], starts


@pytest.mark.parametrize("below_db", [10, 25, 40])
@pytest.mark.parametrize("delay_ms", [0, 10, 150, 333, 500])
def test_an_echo_gets_no_piece_and_both_sides_of_an_overlap_do(delay_ms, below_db):
    signal, starts = call(delay_ms, below_db)
    found = pieces(signal, channels=2)
    near_starts = [segment.start for segment in found if segment.channel == 1]
    np.testing.assert_allclose(near_starts, starts, atol=0.3)
    assert [segment.channel for segment in found].count(2) == 4


def test_an_echo_is_judged_alike_in_blocks_of_any_size():
    signal, _ = call(150, 20)
    whole, parts = (pieces(signal, size=size, channels=2) for size in (10**9, 777))
    assert [(p.channel, p.source) for p in parts] == [(p.channel, p.source) for p in whole]


@pytest.mark.parametrize("below_db", [15, 30])
def test_a_quiet_speaker_is_kept_between_the_turns_of_a_loud_one(random, below_db):
    gains = [1, 10 ** (-below_db / 20)] * 4
    clips = [speech(voice=n % 2, seed=n) * gain for n, gain in enumerate(gains)]
    signal, starts = strung(clips, [0.6] * 8)
    found = pieces(signal + random.normal(0, 3e-5, len(signal)))
    np.testing.assert_allclose([segment.start for segment in found], starts, atol=0.25)


def test_a_shout_does_not_make_chatter_of_soft_speech_in_noise(random):
    clips = [speech("anger"), *(speech(seed=seed) for seed in range(8))]
    levels = [0.2] + [0.0125] * 8
    clips = [clip * level / clip.std() for clip, level in zip(clips, levels, strict=True)]
    signal, starts = strung(clips, [0.8] * 9)
    found = pieces(signal + random.normal(0, 0.005, len(signal)))
    np.testing.assert_allclose([segment.start for segment in found], starts, atol=0.25)


def test_chatter_behind_a_speaker_gets_no_piece_though_alone_it_is_speech():
    talkers = [
        np.concatenate([speech("neutral", voice, seed)[1_600:-1_600] for seed in range(20)])
        for voice in (1, 3, 5)
    ]
    signal, starts = strung([speech("anger", seed=seed) for seed in range(3)], [4] * 3)
    signal, starts = np.roll(signal, 2 * RATE), starts + 2
    chatter = sum(np.resize(talker / talker.std(), len(signal)) for talker in talkers)
    assert len(pieces(chatter / 20)) >= 3
    chatter *= speech("anger").std() / chatter.std() / 15
    found = pieces(signal + chatter)
    np.testing.assert_allclose([segment.start for segment in found], starts, atol=0.3)


def test_one_short_utterance_stays_whole_across_its_pause():
    signal, _ = strung([speech("anger", seed=seed)[:16_000] for seed in range(2)], [0.8, 0])
    assert (len(pieces(signal)), len(as_one_utterance(signal, Lengths()))) == (2, 1)
    assert len(as_one_utterance(signal, Lengths(0.5, 1.5))) == 2


def test_cuts_worked_by_hand():
    level = np.zeros(500)  # 10 s
    for frame, depth in {30: 90, 150: 20, 330: 30, 420: 10}.items():
        level[frame - 3 : frame + 3] = -depth
    assert cuts(level, Lengths(1, 4)) == [150, 330]  # not the deepest, which would leave 0.6 s
    level[417:423] = -60
    assert cuts(level, Lengths(1, 4)) == [150, 330, 420]


def test_lengths_follow_the_training_corpus():
    assert Lengths.like(np.linspace(1, 6, 101)) == Lengths(1.25, 5.75)
    assert Lengths.like([0.5] * 9) == Lengths(0.5, 1.25)


def test_turns_are_recordings_of_their_own_and_may_overlap():
    signal, (_, second, _) = strung([speech(seed=seed) for seed in range(3)], [0, 0, 0])
    turns = [Turn(0, second, "ann"), Turn(second, 99, "bob"), Turn(0.05, second, "cat")]
    found = pieces(signal, TurnSegmenter(turns, Lengths(), 0.5, None), size=7_001)
    assert {segment.speaker for segment in found if segment.end <= second} == {"ann", "cat"}
    assert {segment.speaker for segment in found if segment.end > second} == {"bob"}
    np.testing.assert_allclose(found[0].speech, prepare(speech(seed=0)), atol=1e-6)
    with pytest.raises(AudioError, match=r"a turn starts at 60\.00 s"):
        pieces(signal, TurnSegmenter([Turn(60, 61, "ann")], Lengths(), 0.5, None))
