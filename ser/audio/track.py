"""Decode one sound track to PyAV's frames, with silence for its pauses and its damaged packets."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from ser.audio import amr
from ser.audio.losses import BARE_FORMATS, Decoded, Losses
from ser.runtime.errors import AudioError

_WITHOUT_TIMESTAMPS = (*BARE_FORMATS, "avi")  # FFmpeg's guesses may skip
_MAX_FAILED_READS = 100  # in a row
_LAST_PACKET_BYTES = 8_192
_LOUDEST_LOSSY_SAMPLE = 8.0  # 18 dB above full scale: only damage decodes to more
_MAX_NEW_CHANNELS = 8  # that a track may change to part of the way through
_G729_NOISE_BYTES, _G729_FRAME_SECONDS = 2, 0.01  # the comfort noise of Annex B


class Track:
    """One sound track of an open container."""

    def __init__(self, container: Any, number: int, opened: Callable[[], BinaryIO]) -> None:
        self._container = container
        self._format_name = container.format.name
        self._losses = Losses(self._format_name, opened)
        self._read_bytes = 0  # where the last packet ended
        self._stream = container.streams.audio[number]
        self._decoder = self._stream.codec_context
        self._decoder.thread_count = 1
        if self._decoder.name == "flac":  # or a damaged frame is a burst of noise
            self._decoder.options = {"err_detect": "crccheck+explode"}
        self._max_channels = max(self._decoder.layout.nb_channels, _MAX_NEW_CHANNELS)
        self._lossy = not self._decoder.codec.lossless

    def frames(self) -> Iterator[Any]:
        """Its frames. After the last, an `AudioError` if too much is missing."""
        for decoded in self._decoded():
            if decoded is None:
                self._losses.failures += 1
                continue
            frame = decoded.frame
            if self._format_name in _WITHOUT_TIMESTAMPS:
                frame.pts = None
            lost_seconds = self._losses.seconds_before(decoded)
            if frame.time is None or lost_seconds < 1:  # or else the timestamp will make the gap
                yield from _silence(lost_seconds, frame.sample_rate, frame.layout)
            yield frame
        self._check_length()
        self._losses.check(self._container.size)

    def _decoded(self) -> Iterator[Decoded | None]:
        """Its frames, with None for each failure to read or to decode."""
        import av

        is_amr = self._decoder.name in amr.CODECS and self._decoder.layout.nb_channels == 1
        packets = self._packets()
        if is_amr and self._format_name == "amr":  # after a bad header, FFmpeg splits it wrongly
            content = b"".join(bytes(packet) for packet in packets if packet is not None)
            packets = iter([av.Packet(content)])
        for packet in packets:
            if packet is None:
                yield None
            elif is_amr:
                yield from self._decode_amr(packet)
            elif self._decoder.name == "g729" and packet.size in (0, _G729_NOISE_BYTES):
                yield from self._pause(_G729_FRAME_SECONDS)
            elif packet.size:  # an empty one would tell the decoder that the track is over
                yield from self._decode(packet)
        for decoded in self._decode(None):
            if decoded:
                decoded.frame.pts = None
                yield decoded

    def _packets(self) -> Iterator[Any]:
        """Its packets, with None for a failed read. Most demuxers then find the next packet."""
        import av

        failed_reads = 0
        while failed_reads < _MAX_FAILED_READS:
            try:
                for packet in self._container.demux(self._stream):
                    if packet.size:
                        failed_reads = 0
                        self._read_bytes = (packet.pos or self._read_bytes) + packet.size
                    if packet.size or packet.pts is not None:  # PyAV ends with one without either
                        yield packet
                break
            except av.FFmpegError:
                if not failed_reads:
                    yield None
                failed_reads += 1
        if failed_reads:
            self._refuse_if_unread(_LAST_PACKET_BYTES)

    def _decode(self, packet: Any) -> Sequence[Decoded | None]:
        import av

        try:
            frames = self._decoder.decode(packet)
        except av.FFmpegError:  # decoders report damage with any code, even "not implemented"
            return [None]
        if any(frame.layout.nb_channels > self._max_channels for frame in frames):
            self._restart_decoder()
            return [None]
        place = None
        if packet is not None and packet.pos is not None:
            place = range(packet.pos, packet.pos + packet.size)
        return [None if self._is_blast(frame) else Decoded(frame, place) for frame in frames]

    def _decode_amr(self, packet: Any) -> Iterator[Decoded | None]:
        import av

        pts = packet.pts  # of its first frame: 3GP may hold several in a packet
        for part in amr.split(bytes(packet), self._decoder.name):
            if part is amr.NoSpeech.DAMAGE:
                yield None
            elif part is amr.NoSpeech.PAUSE:
                yield from self._pause(amr.FRAME_SECONDS)
            else:
                single = av.Packet(part)
                single.pts, single.time_base = pts, self._stream.time_base
                yield from self._decode(single)
            pts = None

    def _restart_decoder(self) -> None:
        """Damage can pass for a new layout of channels, which AAC's decoder would keep."""
        import av

        fresh: Any = av.CodecContext.create(self._decoder.name, "r")
        fresh.extradata = self._decoder.extradata
        fresh.thread_count = 1
        self._decoder = fresh

    def _is_blast(self, frame: Any) -> bool:
        """Whether damage went unnoticed, and gave a noise that would drown the speech near it."""
        if not self._lossy or frame.format.name != "fltp":
            return False
        planes = (np.frombuffer(plane, np.float32, frame.samples) for plane in frame.planes)
        return not all(np.abs(plane).max(initial=0) < _LOUDEST_LOSSY_SAMPLE for plane in planes)

    def _pause(self, seconds: float) -> list[Decoded]:
        frames = _silence(seconds, self._decoder.sample_rate, self._decoder.layout)
        return [Decoded(frame) for frame in frames]

    def _check_length(self) -> None:
        # At a damaged index, a demuxer may take the file to be over. Much of it can be an index.
        if self._losses.failures and len(self._container.streams) == 1:
            self._refuse_if_unread(_LAST_PACKET_BYTES + self._container.size // 4)
        # An MP3's optional header sets its start along with its length. Otherwise FFmpeg guesses.
        if self._format_name == "mp3" and self._container.start_time:
            stated = ((self._container.duration or 0) - self._container.start_time) / 1e6
            seconds = self._losses.total_seconds
            # It also guesses where the file is longer than stated, and then no bytes are missing.
            stated_bytes = stated * (self._stream.bit_rate or 0) / 8
            if seconds < 0.9 * stated - 0.1 and self._container.size < 0.95 * stated_bytes:
                raise AudioError(f"cut short: {seconds:.1f} of {stated:.1f} s are there")

    def _refuse_if_unread(self, most_bytes: int) -> None:
        size = self._container.size
        if size - self._read_bytes > most_bytes:
            raise AudioError(
                f"damaged: only {self._read_bytes:,} of its {size:,} bytes can be read"
            )


def _silence(seconds: float, rate: int, layout: Any) -> Iterator[Any]:
    """Silent frames, of a second at most."""
    import av

    samples = round(seconds * rate)
    for done in range(0, samples, rate):
        frame = av.AudioFrame("fltp", layout, min(rate, samples - done))
        frame.sample_rate = rate
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        yield frame
