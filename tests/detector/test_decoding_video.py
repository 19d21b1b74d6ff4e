"""Video and animations: every caption gets one page, with its time."""

import io
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from detector.common.errors import ImageError
from detector.decoding import formats
from detector.decoding.document import open_document
from tests.helpers import sign

SIZE = (320, 176)
SLIDES = [sign(f"Slide number {n}", SIZE) for n in range(10)]


def video(frames, container="mp4", codec="libx264", rotation=0, options=None, **settings):
    """Encodes pairs of a time in tenths of a second and an image."""
    file = io.BytesIO()
    with av.open(file, "w", container, options=options) as output:
        output.metadata["creation_time"] = "2021-06-05T10:11:12Z"
        stream = output.add_stream(codec, 10, {"threads": "1"} | settings)
        stream.codec_context.width, stream.codec_context.height = frames[0][1].size
        if rotation:
            stream.set_display_rotation(rotation)
        for tenths, image in frames:
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = tenths, Fraction(1, 10)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()


def talk(**options):
    """Ten slides of 2.3 seconds each."""
    return video([(tenths, SLIDES[tenths // 23]) for tenths in range(230)], **options)


def slide_of(picture):
    pixels = picture.fitted(999).astype(int)
    return int(np.argmin([np.abs(pixels - np.asarray(slide)).sum() for slide in SLIDES]))


def shown(data, run=999):
    """Each distinct page's number, time and slide, or its number and error."""
    pages = []
    with open_document(data) as document:
        end = document.page_count + 1
        for start in reversed(range(1, end, run)):
            for number in document.distinct(range(start, min(end, start + run))):
                try:
                    picture = document.page(number)
                    pages.append((number, picture.time, slide_of(picture)))
                except ImageError as error:
                    pages.append((number, None, str(error)))
    return sorted(pages)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"g": "7", "x264-params": "open-gop=1:scenecut=0"},
        {"container": "mpegts", "g": "40"},
        {"container": "matroska", "g": "25"},
        {"container": "matroska", "options": {"live": "1"}},
        {"options": {"movflags": "frag_keyframe+empty_moov"}, "g": "30"},
        {"container": "avi", "codec": "mpeg4", "b": "900k"},
        {"container": "webm", "codec": "libvpx", "b": "500k", "deadline": "realtime"},
    ],
    ids=str,
)
def test_each_slide_is_one_page_however_the_video_is_entered(options):
    data = talk(**options)
    pages = shown(data)
    assert [slide for _, _, slide in pages] == list(range(10))
    assert all(2.3 * slide - 0.01 < time < 2.3 * (slide + 1) for _, time, slide in pages)
    assert shown(data, run=5) == pages
    for number, time, slide in pages[::4]:
        with open_document(data) as document:
            picture = document.page(number)
            assert (picture.time, slide_of(picture)) == (time, slide)


def test_a_screen_recording_has_frames_only_where_it_changes():
    times = [0, 31, 32, 95, 400, 431, 700, 701]
    pages = shown(video(list(zip(times, SLIDES, strict=False)), container="matroska"))
    assert [(time, slide) for _, time, slide in pages][:5] == [
        (0, 0),
        (3.2, 2),
        (9.5, 3),
        (40, 4),
        (43.1, 5),
    ]


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_phone_s_video_is_upright_and_dated(rotation):
    stored = SLIDES[3].rotate(-rotation, expand=True)
    with open_document(video([(0, stored), (1, stored)], rotation=rotation)) as document:
        picture = document.page(1)
        assert (picture.width, picture.height, picture.taken) == (*SIZE, "2021-06-05T10:11:12")
        assert np.abs(picture.fitted(999) - np.asarray(SLIDES[3], int)).mean() < 2


def test_a_broken_frame_is_one_failure():
    data = bytearray(talk(g="10", bf="0", sc_threshold="0"))
    with av.open(io.BytesIO(data)) as container:
        packet = [each for each in container.demux() if each.is_keyframe][7]
        data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    pages = shown(bytes(data))
    assert [page for page in pages if page[1] is None] == [
        (8, None, "the frame at 7.0 s is damaged")
    ]
    assert [slide for _, time, slide in pages if time is not None] == list(range(10))


def test_the_missing_end_of_a_video_is_one_failure():
    data = talk(container="matroska", g="10")
    *whole, (_, _, error) = shown(data[: len(data) // 2])
    assert [slide for _, _, slide in whole] == list(range(len(whole)))
    assert len(whole) >= 4
    assert "of 23 s" in error


@pytest.mark.parametrize("lengths", [(80, 80), (120, 30), (40, 120)])
def test_joined_recordings_are_not_passed_over_in_silence(lengths):
    parts = [
        video([(tenths, slide) for tenths in range(length)], container="mpegts", g="10")
        for length, slide in zip(lengths, SLIDES, strict=False)
    ]
    (_, _, slide), (_, _, error) = shown(b"".join(parts))
    assert (slide, "wrong times" in error) == (0, True)


def test_without_the_extra_the_reason_is_its_command(monkeypatch):
    data = video([(0, SLIDES[0])])
    assert formats.missing_decoder("a.MOV") is None
    monkeypatch.setattr(formats, "_decodes_video", lambda: False)
    assert "textuality[video]" in formats.missing_decoder("a.MOV")
    assert "textuality[video]" in formats.missing_decoder("clip", data)
    assert formats.missing_decoder("a.jpg") is None
    with pytest.raises(formats.NeedsInstallError, match="pip install"):
        shown(data)


def animation(frames, kind, **options):
    frames[0].save(file := io.BytesIO(), kind, save_all=True, append_images=frames[1:], **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG", "AVIF"])
def test_every_frame_of_a_short_animation_is_looked_at(kind):
    data = animation(SLIDES[:3], kind, duration=[100, 50, 3000])
    assert shown(data) == [(1, 0, 0), (2, 0.1, 1), (3, 0.15, 2)]


def test_a_long_animation_is_sampled_and_its_flicker_is_no_change():
    frames = [Image.eval(SLIDES[n // 20], lambda v, n=n: max(0, v - n % 2)) for n in range(60)]
    data = animation(frames, "GIF", duration=50)
    assert shown(data) == [(1, 0, 0), (21, 1, 1), (41, 2, 2)]
    *whole, (_, _, error) = shown(data[: len(data) // 2])
    assert (len(whole), "truncated" in error) == (2, True)
