import struct

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from uw_perception.io.bag_writer import BagWriter
from uw_perception.io.messages import read_table
from uw_perception.io.tables import box_rows, detections_from, features_from, keypoint_rows
from uw_perception.results import Detections, Features

MESSAGES = BagWriter("never opened").messages
HEADER = MESSAGES.header(1, "camera")


@given(st.lists(st.integers(0, 20), min_size=1, max_size=2), st.sampled_from([64, 256]), st.integers(1, 32767))
def test_keypoints_survive_the_trip_and_read_by_offset(counts, depth, width):
    rng = np.random.default_rng(0)
    views = [Features(*(rng.random(shape, "f") for shape in ((n, 2), n, (n, depth))), (width, 7)) for n in counts]
    cloud = MESSAGES.table(HEADER, keypoint_rows(views))
    assert len(cloud.data) == cloud.row_step == cloud.point_step * sum(counts)
    for camera, view in enumerate(views):
        back = features_from(read_table(cloud), camera, (width, 7))
        assert all(np.array_equal(a, b) for a, b in zip(vars(back).values(), vars(view).values(), strict=True))
    offset = next(field.offset for field in cloud.fields if field.name == "y" and field.datatype == field.FLOAT32)
    read = [struct.unpack_from("<f", cloud.data, row * cloud.point_step + offset)[0] for row in range(counts[0])]
    assert read == views[0].keypoints[:, 1].tolist()


@given(st.lists(st.sampled_from(["fish", "海胆", "<b>&"]), max_size=5))
def test_boxes_survive_the_trip(labels):
    boxes = np.arange(4 * len(labels), dtype="f").reshape(-1, 4)
    found = Detections(
        boxes, boxes[:, 0] / 99, np.array(labels, str), np.array([name == "fish" for name in labels], bool)
    )
    back = detections_from(read_table(MESSAGES.table(HEADER, box_rows(found, ["fish", "海胆", "<b>&"]))))
    assert all(np.array_equal(a, b) for a, b in zip(vars(back).values(), vars(found).values(), strict=True))
