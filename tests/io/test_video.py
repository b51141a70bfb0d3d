from fractions import Fraction

import av
import numpy as np
import pytest

from builders import moving_texture, texture, write_video
from mottrack import DamagedSourceError, InputError
from mottrack.io.video import VideoReader, VideoWriter


def difference(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_phone_video_comes_out_upright(tmp_path, rotation):
    stored = texture(160, 120)
    _, image = next(iter(VideoReader(write_video(tmp_path / "phone.mp4", [stored] * 2, rotation=rotation))))
    assert difference(image, np.rot90(stored, rotation // 90)) < 12


@pytest.mark.parametrize("pixels", ["gray", "yuv420p10le", "bgra", "yuv444p"])
def test_pixel_formats_and_odd_sizes(tmp_path, pixels):
    grey = np.repeat(texture(101, 75)[..., :1], 3, axis=2)
    frames = list(VideoReader(write_video(tmp_path / "a.mkv", [grey] * 3, codec="ffv1", pixels=pixels)))
    assert len(frames) == 3 and difference(frames[0][1], grey) < 3


def test_a_variable_rate_is_kept_with_and_without_decoding(tmp_path):
    times = [0, 0.04, 0.08, 0.5, 0.52, 1.0]
    reader = VideoReader(write_video(tmp_path / "a.mp4", moving_texture(6), times=times))
    assert [seconds for seconds, _ in reader] == pytest.approx(times) == reader.timestamps()


def test_a_stream_without_count_or_times_that_changes_size(tmp_path):
    parts = [write_video(tmp_path / "part.h264", moving_texture(5, width)).read_bytes() for width in (160, 96)]
    (tmp_path / "a.h264").write_bytes(b"".join(parts))
    frames = list(VideoReader(tmp_path / "a.h264"))
    assert [image.shape[1] for _, image in frames] == [160] * 5 + [96] * 5
    assert np.diff([seconds for seconds, _ in frames]) == pytest.approx(0.04)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi"])
@pytest.mark.parametrize("harm", ["cut", "corrupt"])
def test_damage_is_reported_after_every_readable_frame(tmp_path, suffix, harm):
    images = [texture(160, 120, seed) for seed in range(60)]
    path = write_video(tmp_path / f"a.{suffix}", images, options={"movflags": "faststart"} if suffix == "mp4" else {})
    content, middle = path.read_bytes(), path.stat().st_size // 2
    path.write_bytes(content[:middle] + (b"" if harm == "cut" else b"\xff" * 9000 + content[middle + 9000 :]))
    frames = []
    with pytest.raises(DamagedSourceError, match=r"\d (s|frames)"):
        frames.extend(VideoReader(path))
    assert len(frames) > (20 if harm == "cut" else 40)


@pytest.mark.parametrize(("name", "codec", "pixels"), [("a.avi", "mjpeg", "yuvj420p"), ("a.mkv", "ffv1", "yuv420p")])
def test_frames_that_the_demuxer_skips_are_reported(tmp_path, name, codec, pixels):
    path = write_video(tmp_path / name, moving_texture(60), codec=codec, pixels=pixels)
    content, tenth = path.read_bytes(), path.stat().st_size // 10
    path.write_bytes(content[: 4 * tenth] + bytes(tenth) + content[5 * tenth :])
    with pytest.raises(DamagedSourceError, match="damaged"):
        list(VideoReader(path))


@pytest.mark.parametrize("claimed", [0, 3, 900, -1])
def test_a_wrong_frame_count_is_no_damage(tmp_path, claimed):
    content = bytearray(write_video(tmp_path / "a.avi", moving_texture(10), codec="mpeg4").read_bytes())
    for chunk, offset in ((b"avih", 24), (b"strh", 40)):
        start = content.index(chunk) + offset
        content[start : start + 4] = claimed.to_bytes(4, "little", signed=True)
    (tmp_path / "a.avi").write_bytes(content)
    assert len(list(VideoReader(tmp_path / "a.avi"))) == 10


def test_files_that_are_no_video(tmp_path):
    with av.open(str(tmp_path / "sound.wav"), "w") as container:
        stream = container.add_stream("pcm_s16le", 8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 800), np.int16), "s16", "mono")
        frame.rate = 8000
        container.mux(stream.encode(frame))
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("1,2,3,4,5,6\n" * 500)
    for name, message in (("sound.wav", "no video stream"), ("empty.mp4", "empty"), ("notes.txt", "video")):
        with pytest.raises(InputError, match=message):
            VideoReader(tmp_path / name)


def test_written_video_is_h264_at_the_exact_rate(tmp_path):
    rate, image = Fraction(24000, 1001), texture(101, 75)
    writer = VideoWriter(tmp_path / "out.mp4", rate)
    for index in range(10):
        writer.write(float(index / rate), image if index < 5 else texture(64, 64))
    writer.close()
    with av.open(str(tmp_path / "out.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.name, stream.pix_fmt, stream.average_rate, stream.frames) == ("h264", "yuv420p", rate, 10)
    assert difference(next(iter(VideoReader(tmp_path / "out.mp4")))[1][:75, :101], image) < 15
