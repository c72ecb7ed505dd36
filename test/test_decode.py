import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uw_perception import InputError
from uw_perception.images import EightBit, rescale, resize
from uw_perception.io.decode import ENCODINGS, decode_message


def message(pixels, encoding, padding=0, big=False):
    rows = (
        pixels.astype(pixels.dtype.newbyteorder(">" if big else "<"), order="C").reshape(len(pixels), -1).view(np.uint8)
    )
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    layout = {"height": pixels.shape[0], "width": pixels.shape[1], "step": rows.shape[1], "is_bigendian": big}
    return SimpleNamespace(encoding=encoding, data=rows.tobytes(), **layout)


@given(
    st.sampled_from(["bgr", "rgb", "bgra", "rgba", "mono"]),
    st.sampled_from([8, 16]),
    st.tuples(st.integers(1, 9), st.integers(1, 9)),
    st.integers(0, 5),
    st.booleans(),
)
def test_plain_layouts_decode_exactly(layout, bits, shape, padding, big):
    bgra = np.random.default_rng(0).integers(0, 2**bits, (*shape, 4)).astype(f"u{bits // 8}")
    pixels = bgra[..., 0] if layout == "mono" else bgra[..., ["bgra".index(letter) for letter in layout]]
    decoded = decode_message(message(pixels, f"{layout}{bits}", padding, big))
    assert np.array_equal(decoded, bgra[..., 0] if layout == "mono" else bgra[..., :3])


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bits", [8, 16])
def test_bayer_patterns_keep_their_colours(pattern, bits):
    colour = {"b": 30, "g": 120, "r": 220}
    mosaic = np.tile(np.reshape([colour[letter] for letter in pattern], (2, 2)), (4, 4)) * (257 if bits == 16 else 1)
    decoded = decode_message(message(mosaic.astype(f"u{bits // 8}"), f"bayer_{pattern}{bits}", 2, big=True))
    assert np.all(EightBit()(decoded) == (30, 120, 220))


@pytest.mark.parametrize(
    ("name", "order"), [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")]
)
def test_yuv_under_old_and_new_names(name, order):
    red = {"y": 81, "u": 90, "v": 240}  # ITU-R BT.601
    pixels = np.tile(np.array([red[letter] for letter in order], np.uint8).reshape(1, 2, 2), (4, 3, 1))
    assert np.abs(decode_message(message(pixels, name, 4)) - np.array([0, 0, 255])).max() <= 2


@pytest.mark.parametrize("name", ["jpeg", "jpg", "png", "", "rgb8; jpeg compressed bgr8", "bgr8; png compressed "])
def test_compressed_format_strings(name):
    picture = np.full((16, 16, 3), (200, 100, 30), np.uint8)
    packed = cv2.imencode(".png" if "png" in name else ".jpg", picture)[1]
    assert np.abs(decode_message(SimpleNamespace(format=name, data=packed)) - picture.astype(int)).max() <= 2


@given(
    st.sampled_from(list(ENCODINGS)), st.integers(0, 6), st.integers(0, 6), st.integers(0, 60), st.binary(max_size=300)
)
def test_any_buffer_decodes_or_is_refused(encoding, width, height, step, content):
    sent = SimpleNamespace(encoding=encoding, width=width, height=height, step=step, is_bigendian=0, data=content)
    try:
        assert decode_message(sent).shape[:2] == (height, width)
    except InputError as error:
        assert str(error).split()[0] in ("truncated", "the", "a")


def test_refusals_name_their_cause():
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    bomb = (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", 30000, 30000, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", b"")
    )
    jpeg = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8))[1]
    for sent, cause in [
        (message(np.zeros((2, 2), "u2"), "16UC1"), "'16UC1' is a depth image"),
        (SimpleNamespace(format="32FC1; compressedDepth png", data=b""), "depth image"),
        (message(np.zeros((2, 2), "u1"), "nv99"), "unknown image encoding 'nv99'"),
        (SimpleNamespace(format="png", data=bomb), "limit"),
        (SimpleNamespace(format="h264", data=b"\0\0\1"), "not a JPEG"),
        (SimpleNamespace(format="jpeg", data=jpeg[: len(jpeg) // 2]), "truncated"),
    ]:
        with pytest.raises(InputError, match=cause):
            decode_message(sent)


def test_a_dark_frame_does_not_change_a_streams_bit_depth():
    narrow = EightBit()
    assert [narrow(np.full((2, 2), value, np.uint16))[0, 0] for value in (4095, 803)] == [255, 50]


@given(st.tuples(st.integers(40, 900), st.integers(40, 900)), st.tuples(st.integers(30, 200), st.integers(30, 200)))
def test_resizing_moves_a_spot_to_where_rescale_says(source, target):
    centre, (ys, xs) = np.array(source) * (0.45, 0.55), np.indices(source[::-1])
    spot = np.exp(-(((xs - centre[0]) / source[0]) ** 2 + ((ys - centre[1]) / source[1]) ** 2) * 120).astype(np.float32)
    moments = cv2.moments(resize(spot, target))
    assert np.allclose(
        np.array([moments["m10"], moments["m01"]]) / moments["m00"], rescale(centre, source, target), atol=0.03
    )
