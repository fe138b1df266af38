"""From an audio file in base64 to one channel of samples."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, groupby

import av
import numpy as np
from numpy.typing import NDArray

from beamgap.errors import InvalidRequest, LimitExceeded


def _decodes_audio(codec: str) -> bool:
    with suppress(ValueError):
        return av.Codec(codec, "r").type == "audio"
    return False


_FORMATS = "WAV, FLAC, MP3, Ogg, M4A or WebM"
# FFmpeg also reads playlists, which name other files. So it gets these containers alone, and no way to open anything.
# Nor does it get a decoder of pictures, since a small cover or video track can unpack to gigabytes.
_CONFINED = {
    "format_whitelist": "wav,flac,mp3,ogg,m4a,webm",
    "protocol_whitelist": "none",
    "codec_whitelist": ",".join(filter(_decodes_audio, av.codecs_available)),
}
_PROBING = {"max_probe_packets": "2"}  # FFmpeg would try every format on a WAV's samples, for longer than it decodes.
_DATA_URL = re.compile(r"\Adata:[^,]{0,200},")
_FROM_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_RATES = range(1000, 768_001)
_PADDING = 0.2  # Seconds of silence that a lossy codec may add to fill its last frames.
_MOST_PACKETS = 100_000  # The shortest packets of any codec in use make 12,000 in 30 s.


def read_audio(encoded: str, rate: int, seconds: int) -> NDArray[np.float32]:
    """At most so many `seconds`, at `rate` samples a second. A longer file is refused as soon as that shows."""
    try:
        digits = _DATA_URL.sub("", encoded).encode().translate(_FROM_URL_SAFE, b" \t\r\n")
        data = base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except ValueError:
        raise InvalidRequest(["audio"], "This is not base64. Send the file's bytes, not its name or address.") from None
    try:
        with av.open(io.BytesIO(data), "r", container_options=_CONFINED | _PROBING) as file:
            parts = [np.empty(0, np.float32), *_resampled(_frames(file, seconds), rate)]
    except av.FFmpegError:
        raise InvalidRequest(["audio"], f"This file is damaged, or is not {_FORMATS}.") from None
    samples = np.concatenate(parts)[: rate * seconds]
    if not len(samples):
        raise InvalidRequest(["audio"], f"This file holds no audio. Send {_FORMATS}.")
    if not np.abs(samples).max() < 1e6:
        raise InvalidRequest(["audio"], "This file's samples are NaN, infinite or far too large.")
    return samples


def _frames(file: av.container.InputContainer, seconds: int) -> Iterator[av.AudioFrame]:
    heard = 0.0
    for stream in file.streams.audio[:1]:
        if stream.codec_context is None:
            raise InvalidRequest(["audio"], f"This file's codec is unknown. Send ordinary {_FORMATS}.")
        longest = seconds + (1e-6 if stream.codec_context.codec.lossless else _PADDING)
        for count, packet in enumerate(file.demux(stream)):
            for frame in packet.decode():
                if frame.rate not in _RATES:
                    raise LimitExceeded(["audio"], f"Its rate is {frame.rate:,} Hz. The limits are 1 and 768 kHz.")
                heard += frame.samples / frame.rate
                if heard > longest:
                    raise LimitExceeded(["audio"], f"The audio is longer than the limit of {seconds} s. Split it.")
                yield frame
            if count > _MOST_PACKETS:
                raise LimitExceeded(["audio"], f"This file has more than the limit of {_MOST_PACKETS:,} packets.")


def _resampled(frames: Iterator[av.AudioFrame], rate: int) -> Iterator[NDArray[np.float32]]:
    """The channels are averaged here, because FFmpeg's own mix is louder, and drops some of them."""
    for _, run in groupby(frames, lambda frame: (frame.rate, frame.layout.name, frame.format.name)):
        resampler = av.AudioResampler("flt", rate=rate)  # Files that were joined can change their form midway.
        for frame in chain(run, [None]):
            for part in resampler.resample(frame):
                yield part.to_ndarray().reshape(part.samples, -1).mean(axis=1, dtype=np.float32)
