from fractions import Fraction

import cv2
import pytest
from PIL import Image

from builders import moving_texture, texture, write_sequence, write_video
from mottrack import DamagedSourceError, InputError
from mottrack.io.images import read_image
from mottrack.io.seqinfo import read_sequence_info
from mottrack.io.sources import find_sequences


def test_images_come_in_natural_order_without_strays(tmp_path):
    for name in ["10.jpg", "2.JPG", "1.png", "._1.jpg", "Thumbs.db", "notes.txt", "preview.mp4"]:
        (tmp_path / name).touch()
    assert [path.name for path in find_sequences(tmp_path)[0].images] == ["1.png", "2.JPG", "10.jpg"]


def test_an_exif_rotated_jpeg_is_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(texture(60, 40)).save(tmp_path / "é.jpg", exif=exif)
    assert read_image(tmp_path / "é.jpg").shape == (60, 40, 3)


def test_an_unreadable_image_keeps_the_others_numbers(tmp_path):
    for number in (1, 3):
        cv2.imwrite(str(tmp_path / f"{number}.png"), texture(32, 32))
    (tmp_path / "2.png").touch()
    numbers = []
    with pytest.raises(DamagedSourceError, match="2.png"):
        numbers.extend(number for number, _, _ in find_sequences(tmp_path)[0].read())
    assert numbers == [1, 3]


def test_a_folder_of_sequences_and_videos(tmp_path):
    write_sequence(tmp_path / "b", video=False)
    write_sequence(tmp_path / "a")
    write_video(tmp_path / "c.MP4", moving_texture(2))
    (tmp_path / "cover.jpg").touch()
    assert [(s.name, s.has_pixels) for s in find_sequences(tmp_path)] == [("a", True), ("b", False), ("c", True)]
    (tmp_path / "c.avi").touch()
    with pytest.raises(InputError, match="share one result file"):
        find_sequences(tmp_path)


def test_nothing_to_track(tmp_path):
    with pytest.raises(InputError, match="holds no video"):
        find_sequences(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        find_sequences(tmp_path / "typo")


def test_seqinfo_as_people_type_it(tmp_path):
    (tmp_path / "seqinfo.ini").write_bytes(b"\xef\xbb\xbf[sequence]\r\nname=50%\r\n  FrameRate = 30000/1001 ; NTSC\r\n")
    assert read_sequence_info(tmp_path) == (Fraction(30000, 1001), None, None)
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=29,97")
    with pytest.raises(InputError, match="frameRate is '29,97'"):
        read_sequence_info(tmp_path)
