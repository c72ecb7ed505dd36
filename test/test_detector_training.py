import dataclasses
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

import training
from training.data.labels import Labelled
from training.data.mosaic import Pool, mosaic
from training.defence import defended_losses
from training.detection_loss import maybe_background, pad_objects
from training.folding import fix_statistics
from training.recipe import Recipe
from training.tasks.detector import DetectorTask
from uw_perception import InputError
from uw_perception.models.graphs import restore_graph
from uw_perception.models.ssd import CONFIGS, SSD
from uw_perception.weights import Weights


@pytest.fixture(scope="module")
def blob():
    """A bright ellipse, which fills its box, in dark water."""
    image = cv2.ellipse(np.full((300, 400, 3), 30, np.uint8), ((150, 120), (70, 40), 0), (230,) * 3, cv2.FILLED)
    return Labelled(image, np.array([[115, 100, 186, 141]], np.float32), ["fish"])


def test_boxes_follow_their_objects_through_turns_mirrors_and_pasting(blob):
    rng, errors = np.random.default_rng(0), []
    samples = [mosaic(Pool([blob]), 256, 256, rng, pasted=3) for _ in range(60)]
    for sample in samples:
        _, _, parts, _ = cv2.connectedComponentsWithStats((sample.image.mean(2) > 100).astype(np.uint8))
        bright = np.c_[parts[1:, :2], parts[1:, :2] + parts[1:, 2:4]]
        errors += [np.abs(bright - box).max(1).min() for box in sample.boxes]
    assert max(len(sample.names) for sample in samples) > 4, "more than four tiles hold"
    assert np.percentile(errors, 75) < 2, "the rest are cut by a tile's edge, or touch another"


def test_folding_keeps_the_answer_and_the_statistics():
    plain, folded = (restore_graph("detector", Weights()).net.eval() for _ in range(2))
    fix_statistics(folded)
    images = torch.rand(2, 3, 128, 128) * 255
    torch.testing.assert_close(folded.train()(images).logits, plain(images).logits, atol=0.01, rtol=0)
    torch.testing.assert_close(folded.state_dict(), plain.state_dict())


@pytest.mark.parametrize("backbone", ["vgg11_bn", "densenet121"])
def test_other_backbones_keep_their_answer_and_statistics_too(backbone):
    net = SSD(dataclasses.replace(CONFIGS["paper"], backbone=backbone), 1).eval()
    images = torch.rand(2, 3, 64, 64) * 255
    expected = net(images).logits
    fix_statistics(net)
    torch.testing.assert_close(net.train()(images).logits, expected)


def test_the_defence_charges_for_a_moved_answer_and_for_leaving_the_teacher(blob):
    classes = Weights()["detector"]["classes"]
    labels = pad_objects(blob, classes) | {"maybe_background": maybe_background({"fish"}, classes), "budget": 2.0}
    batch = torch.utils.data.default_collate([labels])
    clean = restore_graph("detector", Weights()).net.eval()(torch.rand(1, 3, 256, 256) * 255)
    clean = clean._replace(logits=torch.zeros_like(clean.logits))
    relabelled, shifted = clean._replace(logits=torch.randn_like(clean.logits)), clean._replace(boxes=clean.boxes + 5)

    def charge(name, attacked, teacher=None):
        return defended_losses(clean, attacked, batch, 1, teacher)[name].item()

    assert [charge("steady", clean), charge("teacher", clean, clean)] == pytest.approx([0, 0], abs=0.01)
    assert min(charge("steady", relabelled), charge("steady", shifted), charge("teacher", clean, relabelled)) > 1


def test_a_teacher_of_other_classes_is_refused(tmp_path):
    recipe = Recipe.read(Path(training.__file__).parent / "recipes/detector_attacked.yaml")
    options = recipe.options | {"classes": [*recipe.options["classes"], "crab"]}
    with pytest.raises(InputError, match="has other classes"):
        DetectorTask(dataclasses.replace(recipe, options=options)).prepare(tmp_path, None)
