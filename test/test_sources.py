import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from uw_perception import InputError, Settings
from uw_perception.io.pairing import Pairing
from uw_perception.io.sources import Source

IMAGE, COUNT = "sensor_msgs/msg/Image", 12
KINDS = ["sqlite3", "mcap", "ros1", "ros1 lz4", "sqlite3 FILE", "sqlite3 MESSAGE", "mcap FILE", "mcap STORAGE"]


def write_bag(path, kind, numbers=range(COUNT), topics=("/cam/image_raw",)):
    """Frames of noise whose first pixel is their number. Returns the file that holds them."""
    storage, _, compression = kind.partition(" ")
    store = get_typestore(Stores.ROS1_NOETIC if storage == "ros1" else Stores.ROS2_HUMBLE)
    if storage == "ros1":
        writer = rosbag1.Writer(path := path.with_suffix(".bag"))
        if compression:
            writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        connections = [writer.add_connection(topic, IMAGE, typestore=store) for topic in topics]
        for number in numbers:
            stamp = store.types["builtin_interfaces/msg/Time"](100 + number, 5)
            header = store.types["std_msgs/msg/Header"](*[0] * (storage == "ros1"), stamp, "cam")
            pixels = np.r_[number, np.random.default_rng(number).integers(0, 255, 600 * 600 - 1)].astype(np.uint8)
            image = store.types[IMAGE](header, 600, 600, "mono8", 0, 600, pixels)
            for connection in connections:
                writer.write(
                    connection,
                    number + 1,
                    (store.serialize_ros1 if storage == "ros1" else store.serialize_cdr)(image, IMAGE),
                )
    return path if storage == "ros1" else max(path.iterdir(), key=lambda file: file.stat().st_size)


def numbers(source):
    return [int(frame.read()[0, 0]) for frame in source]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_bag_whole_and_cut_off(tmp_path, kind):
    file = write_bag(tmp_path / "dive", kind)
    location = file if "ros1" in kind else file.parent
    whole = Source(location, Settings())
    assert (numbers(whole), whole.count, whole.notes) == (list(range(COUNT)), COUNT, [])
    assert [frame.stamp_ns for frame in whole][:2] == [100_000_000_005, 101_000_000_005]

    (file.parent / "metadata.yaml").unlink(missing_ok=True)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 8 // 10])
    cut = Source(location, Settings())
    left = numbers(cut)
    assert left == list(range(len(left)))
    assert 6 <= len(left) < COUNT
    assert "cut off" in cut.notes[0]


def test_a_split_bag_plays_in_order_even_if_its_last_part_is_empty(tmp_path):
    (tmp_path / "dive").mkdir()
    for part in (10, 2, 1):
        write_bag(tmp_path / str(part), "sqlite3", [part]).rename(tmp_path / f"dive/dive_{part}.db3")
    (tmp_path / "dive/dive_11.db3").touch()
    assert numbers(Source(tmp_path / "dive", Settings())) == [1, 2, 10]


def test_several_topics_are_listed_and_can_be_paired(tmp_path):
    file = write_bag(tmp_path / "dive", "mcap", range(3), ("/left/image", "/right/image"))
    with pytest.raises(InputError, match=r"(?s)several image topics.*/left/image.*3 messages.*/right/image"):
        Source(file, Settings())
    pairs = list(Source(file, Settings(), "left/image", "/right/image"))
    assert numbers(pairs) == numbers(frame.right for frame in pairs) == [0, 1, 2]


def test_frames_without_a_partner_are_dropped_together():
    pairing = Pairing(0.01)
    arrivals = [(0, 0), (0, 100), (1, 104), (1, 200), (1, 300), (0, 280), (0, 295)]
    pairs = [pairing.add(side, ms * 10**6, ms) for side, ms in arrivals]
    assert (list(filter(None, pairs)), pairing.unpaired) == ([[100, 104], [295, 300]], 3)


def test_folders_sort_naturally_and_ignore_strays(tmp_path):
    for number, name in [(10, "frame_10.PNG"), (2, "frame_2.png"), (1, "Frame_1.png"), (99, "._frame_1.png")]:
        (tmp_path / name).write_bytes(cv2.imencode(".png", np.full((4, 4), number, np.uint8))[1].tobytes())
    (tmp_path / "Thumbs.db").write_text("x")
    source = Source(tmp_path, Settings(frame_rate_hz=4))
    assert numbers(source) == [1, 2, 10]
    assert [frame.stamp_ns for frame in source] == [0, 250_000_000, 500_000_000]


def test_a_video_keeps_its_own_rate(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "dive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 25, (32, 32))
    for value in (40, 80, 120):
        video.write(np.full((32, 32, 3), value, np.uint8))
    video.release()
    frames = list(Source(tmp_path / "dive.avi", Settings()))
    assert np.allclose([frame.read().mean() for frame in frames], [40, 80, 120], atol=3)
    assert [frame.stamp_ns for frame in frames] == [0, 40_000_000, 80_000_000]


def test_recordings_from_real_robots(data):
    recordings = data / "recordings"
    with pytest.raises(InputError, match="no image topic"):
        Source(recordings / "no_images_zstd", Settings())
    for name in ("spot_raw.bag", "spot_compressed.bag", "small_mono.bag", "small_mono_ros1.mcap"):
        try:
            topics = Source(recordings / name, Settings()).topics
        except InputError as error:
            topics = [line.split()[0] for line in str(error).splitlines()[1:]]
        pictures = [topic for topic in topics if "depth" not in topic]
        assert pictures
        for topic in pictures:
            assert next(iter(Source(recordings / name, Settings(), topic))).read().std() > 2
