"""Audio files as people save them, and files that are something else."""

import base64
import io
import socket
import textwrap

import av
import numpy as np
import pytest

from beamgap.backends import audio
from beamgap.errors import InvalidRequest, LimitExceeded
from tests.support.speech import CODECS, as_field, as_file


def tone(seconds):
    return np.sin(np.arange(int(16_000 * seconds)) * 2 * np.pi * 440 / 16_000) / 2


def read(file):
    return audio.read_audio(as_field(file), 16_000, 30)


@pytest.mark.parametrize(
    "form",
    [
        *((container, 48_000, "stereo") for container in CODECS),
        ("wav", 8000, "mono", "pcm_u8"),
        ("wav", 8000, "mono", "pcm_mulaw"),
        ("wav", 192_000, "7.1", "pcm_s24le"),
        ("wav", 44_100, "hexadecagonal", "pcm_f32le"),
        ("flac", 11_025, "5.1"),
        ("ipod", 44_100, "mono", "alac"),
    ],
)
def test_any_container_rate_and_channels_give_the_same_sound(form):
    samples = read(as_file(tone(1), *form))
    assert len(samples) == pytest.approx(16_000, abs=1200)
    assert np.abs(np.fft.rfft(samples[4000:12_000])).argmax() == 220
    assert samples[4000:12_000].std() == pytest.approx(0.5 / 2**0.5, rel=0.06)


@pytest.mark.parametrize("container", CODECS)
def test_30_seconds_pass_whatever_a_codec_pads_them_with_and_31_do_not(container):
    assert len(read(as_file(tone(30), container))) == pytest.approx(480_000, abs=400)
    with pytest.raises(LimitExceeded, match="30 s"):
        read(as_file(tone(31), container))


def test_a_long_file_is_refused_before_it_is_all_decoded(monkeypatch):
    frames, heard = audio._frames, []
    monkeypatch.setattr(
        audio, "_frames", lambda *given: (heard.append(each.samples) or each for each in frames(*given))
    )
    with pytest.raises(LimitExceeded):
        read(as_file(np.zeros(16_000 * 600), "flac"))
    assert 0 < sum(heard) <= 480_000


def test_base64_as_tools_write_it():
    file = as_file(tone(0.1))
    wrapped, url_safe = textwrap.fill(as_field(file), 76), base64.urlsafe_b64encode(file).decode().rstrip("=")
    for text in (wrapped + "\n", url_safe, f"data:audio/wav;base64,{as_field(file)}"):
        assert np.array_equal(audio.read_audio(text, 16_000, 30), read(file))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("clip.wav", "not base64"),
        ("", "is not WAV, FLAC"),
        (as_field(b"Dear diary, " * 99), "is not WAV, FLAC"),
        (as_field(as_file(tone(1), "aiff", codec="pcm_s16be")), "is not WAV, FLAC"),
        (as_field(as_file(tone(1))[:30]), "damaged"),
        (as_field(as_file([np.nan] * 999, codec="pcm_f32le")), "NaN"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_not_audio_gets_a_clear_problem(text, words):
    with pytest.raises(InvalidRequest, match=f"/audio: .*{words}"):
        audio.read_audio(text, 16_000, 30)


def test_a_playlist_opens_no_path_and_no_address(tmp_path, monkeypatch):
    (tmp_path / "own.wav").write_bytes(as_file(tone(1)))
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/own.wav"
        for playlist in ("ffconcat version 1.0\nfile own.wav\n", hls.format("own.wav"), hls.format(address)):
            with pytest.raises(InvalidRequest, match="is not WAV"):
                read(playlist.encode())
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_video_track_is_passed_over():
    data = io.BytesIO()
    with av.open(io.BytesIO(as_file(tone(1), "webm"))) as sound, av.open(data, "w", "webm") as film:
        video = film.add_stream("libvpx", 1, width=16, height=16)
        voice = film.add_stream_from_template(sound.streams[0])
        film.mux([*video.encode(av.VideoFrame(16, 16, "yuv420p")), *video.encode(None)])
        for packet in filter(lambda each: each.size, sound.demux()):
            packet.stream = voice
            film.mux(packet)
    assert len(read(data.getvalue())) == pytest.approx(16_000, abs=400)
