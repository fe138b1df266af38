"""Clips of synthetic speech, in any container."""

import base64
import io
import subprocess
from functools import cache

import av
import numpy as np

from tests.support.tools import need

CODECS = {"wav": "pcm_s16le", "flac": "flac", "mp3": "libmp3lame", "ogg": "libopus", "ipod": "aac", "webm": "libopus"}


@cache
def spoken(text, voice="en-us"):
    """Its samples at 16 kHz."""
    wave = subprocess.check_output([need("espeak-ng"), "--stdout", "-v", voice, "-s", "140", text])
    with av.open(io.BytesIO(wave)) as file:
        resampler = av.AudioResampler("flt", "mono", 16_000)
        parts = [part.to_ndarray()[0] for frame in [*file.decode(), None] for part in resampler.resample(frame)]
    return np.round(np.concatenate(parts).clip(-1, 0.999) * 32768) / np.float32(32768)


def as_file(samples, container="wav", rate=16_000, layout="mono", codec=None):
    """`samples` are at 16 kHz, and every channel gets them."""
    channels, data = len(av.AudioLayout(layout).channels), io.BytesIO()
    interleaved = np.repeat(np.asarray(samples, np.float32), channels)[None]
    frame = av.AudioFrame.from_ndarray(interleaved, "flt", layout)
    frame.rate, frame.pts = 16_000, 0
    with av.open(data, "w", container) as file:
        stream = file.add_stream(codec or CODECS[container], rate, layout=layout)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return data.getvalue()


def as_field(file):
    return base64.b64encode(file).decode()
