import io
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image as Pillow

from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.suffixes import numbered_images
from pose_pipeline.formats.video import read_frames, read_image, write_video
from pose_pipeline.formats.video.frame import Clock

TEXTURE = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 255, (96, 300, 3), np.uint8), (0, 0), 1)
SCENE = [np.ascontiguousarray(TEXTURE[:, 2 * frame : 2 * frame + 128]) for frame in range(40)]
FAST_START = {"movflags": "faststart"}
CONTAINERS = {
    "h264.mp4": {"container": FAST_START},
    "fragments.mp4": {"container": {"movflags": "frag_keyframe+empty_moov"}},
    "h264.mkv": {},
    "h264.avi": {},
    "h264.ts": {},
    "h264.flv": {},
    "raw.h264": {},
    "mjpeg.avi": {"codec": "mjpeg", "layout": "yuvj420p"},
    "raw.avi": {"codec": "rawvideo", "layout": "bgr24"},
    "grey.avi": {"codec": "rawvideo", "layout": "gray"},
    "wmv2.wmv": {"codec": "wmv2"},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "mpeg2.mxf": {"codec": "mpeg2video"},
    "prores.mov": {"codec": "prores", "layout": "yuv422p10le", "container": FAST_START},
    "raw.y4m": {"codec": "rawvideo"},
}


def encode(path, images=SCENE, codec="libx264", layout="yuv420p", given="rgb24", stamps_ms=None, container=None):
    with av.open(str(path), "w", container_options=container or {}) as file:
        stream = file.add_stream(codec, 25)
        stream.height, stream.width = images[0].shape[:2]
        stream.pix_fmt, stream.codec_context.gop_size, stream.codec_context.thread_count = layout, 10, 1
        stream.options = {} if codec == "libx264" else {"qmax": "3"}
        if stamps_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, format=given)
            if stamps_ms:
                frame.pts, frame.time_base = stamps_ms[index], Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def times(path):
    return [frame.time_s for frame in read_frames(path)]


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_its_frames_in_order_and_fails_when_cut(tmp_path, name):
    path = encode(tmp_path / name, **CONTAINERS[name])
    frames = list(read_frames(path))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / 25)
    for frame, image in zip(frames, SCENE, strict=True):
        assert difference(frame.grey(), cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)) < 6
        assert difference(frame.rgb(), image) < 10 or name == "grey.avi"
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 5 + 1])
    if name != "raw.h264":  # a bare stream does not say how long it is
        with pytest.raises(UserError, match=rf"{name}.*cut short"):
            times(path)


@pytest.mark.parametrize("name", CONTAINERS)
def test_more_threads_give_the_same_pictures(tmp_path, name):
    path = encode(tmp_path / name, **CONTAINERS[name])
    for alone, shared in zip(read_frames(path), read_frames(path, threads=4), strict=True):
        assert np.array_equal(alone.rgb(), shared.rgb())


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "mjpeg.avi"])
def test_a_cut_between_two_frames_is_noticed(tmp_path, name):
    path = encode(tmp_path / name, **CONTAINERS[name])
    with av.open(str(path)) as file:
        packet = list(file.demux())[30]
    path.write_bytes(path.read_bytes()[: packet.pos + packet.size])
    with pytest.raises(UserError, match=rf"{name}.*cut short at frame"):
        times(path)


@pytest.mark.parametrize("name", ["h264.mp4", "h264.mkv", "h264.ts", "mjpeg.avi", "mpeg2.mpg"])
def test_damage_in_the_middle_is_not_concealed(tmp_path, name, capfd):
    path = encode(tmp_path / name, **CONTAINERS[name])
    stored = bytearray(path.read_bytes())
    start = len(stored) // 2
    stored[start : start + 2000] = np.random.default_rng(1).bytes(2000)
    path.write_bytes(stored)
    with pytest.raises(UserError, match=rf"{name}.*damaged.*frame \d+"):
        times(path)
    assert not capfd.readouterr().err


@pytest.mark.parametrize("stated", [7, 4000])
def test_a_wrong_count_in_the_header_is_no_error(tmp_path, stated):
    path = encode(tmp_path / "a.avi", **CONTAINERS["mjpeg.avi"])
    stored = bytearray(path.read_bytes())
    struct.pack_into("<I", stored, stored.index(b"avih") + 24, stated)
    struct.pack_into("<I", stored, stored.index(b"strh") + 40, stated)
    path.write_bytes(stored)
    assert len(times(path)) == 40


def test_a_video_trimmed_without_encoding_starts_where_its_edit_list_says(tmp_path):
    with av.open(str(encode(tmp_path / "whole.mp4"))) as whole, av.open(str(tmp_path / "trimmed.mp4"), "w") as trimmed:
        stream = trimmed.add_stream_from_template(whole.streams.video[0])
        shift = int(Fraction(4, 25) / whole.streams.video[0].time_base)
        for packet in list(whole.demux())[:-1]:
            packet.pts, packet.dts, packet.stream = packet.pts - shift, packet.dts - shift, stream
            trimmed.mux(packet)
    frames = list(read_frames(tmp_path / "trimmed.mp4"))
    assert (len(frames), frames[0].time_s) == (36, 0)
    assert difference(frames[0].rgb(), SCENE[4]) < 9


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_timestamps_are_the_real_ones_from_the_first_frame(tmp_path, name):
    path = encode(tmp_path / name, SCENE[:5], stamps_ms=[500, 540, 580, 900, 910])
    assert times(path) == pytest.approx([0, 0.04, 0.08, 0.4, 0.41])


@given(st.lists(st.none() | st.floats(-1e5, 1e5), min_size=1, max_size=30))
def test_time_starts_at_zero_and_rises_whatever_the_stamps(stamps):
    clock = Clock(30)
    seconds = [clock.tick(stamp) for stamp in stamps]
    assert seconds[0] == 0
    assert (np.diff(seconds) > 0).all()


def test_a_repeated_stamp_does_not_shift_later_frames():
    clock = Clock(1)
    assert [clock.tick(stamp) for stamp in (0, 1, 1, 2, 3, 4)] == [0, 1, 2, 2.5, 3, 4]


def test_time_carries_on_where_the_stamps_start_again():
    clock = Clock(10)
    assert [clock.tick(stamp) for stamp in (5, 5.1, 5.2, 0, 0.3)] == pytest.approx([0, 0.1, 0.2, 0.3, 0.6])


@pytest.mark.parametrize(("colour_space", "colour_range"), [(2, 0), (1, 1), (1, 2), (9, 1), (6, 2)])
def test_colours_of_full_chroma_agree_with_ffmpeg(tmp_path, colour_space, colour_range):
    with av.open(str(tmp_path / "a.mkv"), "w") as file:
        stream = file.add_stream("libx264", 25, {"crf": "0"}, width=128, height=96, pix_fmt="yuv444p")
        stream.codec_context.colorspace, stream.codec_context.color_range = colour_space, colour_range
        file.mux(stream.encode(av.VideoFrame.from_ndarray(SCENE[0], format="rgb24")) + stream.encode())
    with av.open(str(tmp_path / "a.mkv")) as file:
        theirs = next(file.decode()).to_ndarray(format="rgb24")
    assert np.abs(next(read_frames(tmp_path / "a.mkv")).rgb().astype(int) - theirs).max() <= 1


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation_agrees_with_opencv(data, degrees):
    path = data / "formats" / "video" / f"video_{degrees}.mov"
    frame = next(read_frames(path))
    upright = cv2.VideoCapture(str(path)).read()[1][..., ::-1]
    assert (frame.height, frame.width) == frame.grey().shape == upright.shape[:2]
    assert difference(frame.rgb(), upright) < 3


@pytest.mark.parametrize(
    ("name", "count", "size", "fps"),
    [
        ("vid1_camera-1.avi", 12, (832, 747), 30),
        ("centered_pair_low_quality.webm", 30, (384, 384), 15),
        ("flipping_a_pancake.mkv", 310, (426, 240), 30),
        ("sample_norpix6.seq", 6, (36, 32), 10),
    ],
)
def test_sample_videos(data, name, count, size, fps):
    frames = list(read_frames(data / "formats" / "video" / name))
    assert (len(frames), frames[-1].rgb().shape[1::-1], frames[-1].nominal_fps) == (count, size, fps)


@pytest.mark.parametrize("kind", ["video", "folder", "norpix"])
def test_12_bits_stored_in_16_have_one_scale_though_the_clip_starts_dark(tmp_path, kind):
    images = [np.full((15, 21), level, np.uint16) for level in (160, 2048, 4095)]
    images[0][7, 7] = 65535
    if kind == "video":
        path = encode(tmp_path / "a.mov", images, "tiff", "gray16le", "gray16le")
    elif kind == "norpix":
        path = write_seq(tmp_path / "a.seq", [image.tobytes() for image in images], (21, 15), 100, 16)
    else:
        path = tmp_path
        for index, image in enumerate(images):
            Pillow.fromarray(image).save(tmp_path / f"{index}.png")
    assert [(frame.grey()[0, 0], frame.rgb()[0, 0, 2]) for frame in read_frames(path)] == [
        (v, v) for v in (10, 128, 255)
    ]


def write_seq(path, images, size, image_format, bits, padding=0):
    header = bytearray(1024)
    struct.pack_into("<I24xi", header, 0, 0xFEED, 3)
    stride = len(images[0]) + 8 + padding
    struct.pack_into("<9Id", header, 548, *size, bits, bits, len(images[0]), image_format, len(images), 0, stride, 25)
    for index, image in enumerate(images):
        length = struct.pack("<I", len(image) + 4) if image_format == 102 else b""
        header += length + image + struct.pack("<IHH", 1_300_000_000, 40 * index, 0) + bytes(padding)
    path.write_bytes(header)
    return path


@pytest.mark.parametrize("padding", [0, 8])
def test_norpix_with_jpeg_frames(tmp_path, padding):
    greys = [image[..., 0] for image in SCENE[:3]]
    jpegs = [cv2.imencode(".jpg", grey)[1].tobytes() for grey in greys]
    path = write_seq(tmp_path / "a.seq", jpegs, (128, 96), 102, 8, padding)
    assert times(path) == pytest.approx([0, 0.04, 0.08], abs=1e-6)
    assert all(difference(frame.grey(), grey) < 2 for frame, grey in zip(read_frames(path), greys, strict=True))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(UserError, match=r"a\.seq.*cut short.*frame 2"):
        times(path)


def test_norpix_colour_is_stored_as_bgr(tmp_path):
    path = write_seq(tmp_path / "a.seq", [SCENE[0][..., ::-1].tobytes()], (128, 96), 200, 24, padding=100)
    assert np.array_equal(next(read_frames(path)).rgb(), SCENE[0])


def test_a_folder_is_read_in_natural_order_without_stray_images(tmp_path):
    for name, level in {"f10.png": 10, "f2.png": 2, "f1.png": 1, "background.png": 99, "._f3.png": 99}.items():
        Pillow.new("L", (5, 3), level).save(tmp_path / name)
    assert [(frame.time_s, frame.grey()[0, 0]) for frame in read_frames(tmp_path)] == [(None, n) for n in (1, 2, 10)]
    Pillow.new("L", (6, 3)).save(tmp_path / "f11.png")
    with pytest.raises(UserError, match="size changes at frame 3"):
        times(tmp_path)
    (tmp_path / "a.mp4").touch()
    assert numbered_images(tmp_path) == []


def test_a_photo_is_turned_upright_and_a_cut_one_is_refused(tmp_path):
    exif = Pillow.Exif()
    exif[0x0112] = 6
    for name in ("1.jpg", "2.jpg"):
        Pillow.fromarray(SCENE[0]).save(tmp_path / name, exif=exif, quality=98)
    frame = next(read_frames(tmp_path))
    assert (frame.width, frame.height) == (96, 128)
    assert difference(read_image(tmp_path / "1.jpg"), np.rot90(SCENE[0], -1)) < 9
    (tmp_path / "2.jpg").write_bytes((tmp_path / "2.jpg").read_bytes()[:3000])
    with pytest.raises(UserError, match=r"2\.jpg.*truncated"):
        read_image(tmp_path / "2.jpg")


def sound_only():
    stored = io.BytesIO()
    with av.open(stored, "w", "mp4") as file:
        stream = file.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        silence.sample_rate = 8000
        file.mux(stream.encode(silence) + stream.encode())
    return stored.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"frame,x\n" * 500, "not a video"), (sound_only(), "only sound"), (None, "No such file")],
    ids=["empty", "text", "sound", "absent"],
)
def test_what_is_no_video_is_named(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(UserError, match=rf"a\.mp4: .*{cause}"):
        times(tmp_path / "a.mp4")


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    encode(tmp_path / "other.mp4")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(UserError, match=r"list\.mp4: not a video"):
        times(tmp_path / "list.mp4")


def test_an_oversized_frame_is_refused(tmp_path):
    path = encode(tmp_path / "a.avi", [np.zeros((8, 8200, 3), np.uint8)], **CONTAINERS["mjpeg.avi"])
    with pytest.raises(UserError, match="past the limit"):
        times(path)


@pytest.mark.parametrize("name", ["concat:a|b.mp4", "100%d [é].mp4"])
def test_what_is_written_reads_back_under_any_name(tmp_path, name):
    write_video(tmp_path / name, [SCENE[0][:95, :127]], 30000 / 1001)
    (frame,) = read_frames(tmp_path / name)
    assert (frame.width, frame.height, frame.nominal_fps) == (128, 96, pytest.approx(29.97, abs=0.001))
    assert difference(frame.rgb()[:95, :127], SCENE[0][:95, :127]) < 9
