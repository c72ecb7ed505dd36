import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

from training import loop
from training.__main__ import main
from training.data.files import read_pairs
from training.data.labels import read_labelled
from training.export import export
from training.recipe import Recipe
from training.tasks import task_class
from training.tasks.magicpoint import cell_labels
from uw_perception import Detector, Enhancer, InputError, KeypointExtractor, Matcher
from uw_perception.models import carnet, superglue
from uw_perception.weights import SHIPPED, Weights

ROOT = Path(loop.__file__).parents[1]
KEYPOINTS = Recipe("keypoints", "realtime", 4, 2, 1e-3, options={"images": ["pairs/raw"], "crop": 64})


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, frames):
    """Two pairs, and the same two pictures with a box each."""
    root = tmp_path_factory.mktemp("tiny")
    for folder in ("pairs/raw", "pairs/reference", "boxes/images", "boxes/labels"):
        (root / folder).mkdir(parents=True)
        for index in (0, 9):
            if "labels" in folder:
                (root / folder / f"{index}.txt").write_text("0 0.5 0.5 0.2 0.3\n")
            else:
                cv2.imwrite(str(root / folder / f"{index}.png"), frames[index][:192, :256])
    (root / "boxes/data.yaml").write_text("names: [stone]")
    return root


def test_every_recipe_is_valid():
    paths = list(ROOT.glob("training/recipes/**/*.yaml"))
    assert len(paths) >= 13
    for recipe in map(Recipe.read, paths):
        assert all(part.net for part in task_class(recipe.task)(recipe).parts())


def test_the_shipped_weights_name_the_recipes_that_ship():
    for card in Weights().networks.values():
        assert Recipe(**card["recipe"]) == Recipe.read(ROOT / f"training/recipes/{card['recipe']['task']}.yaml")


def test_the_paper_configurations_train_export_and_run(tiny, tmp_path, frames):
    folder = tmp_path / "weights"
    for task, options in {
        "enhancer": {"pairs": {"pairs": 1}},
        "detector": {"classes": ["stone"], "sets": {"boxes": 1}, "pretrained": False},
        "magicpoint": {"crop": 96},
        "superpoint": {"pairs": ["pairs"], "adaptations": 1, "crop": 64},
        "matcher": {"images": ["pairs/raw"], "places": 1, "seabed_share": 0},
    }.items():
        fewer = {"points": 64} if task == "matcher" else {}
        recipe = Recipe(task, "paper", 1, 2, 1e-4, overrides=fewer, options=options)
        loop.train(recipe, tiny, tmp_path / task, weights=folder if folder.exists() else None)
        export(loop.restore(tmp_path / task), folder)
    image = frames[0][:160, :160]
    assert Enhancer(weights=folder)(image).shape == image.shape
    assert set(Detector(weights=folder, min_score=0)(image).labels) == {"stone"}
    features = KeypointExtractor(weights=folder)(image)
    assert features.descriptors.shape[1] == 256
    assert Matcher(weights=folder)(features, features).indices.shape[1] == 2
    assert {card["recipe"]["config"] for card in Weights(folder).networks.values()} == {"paper"}


def test_the_joint_stage_trains_both_networks_on_a_users_own_class(tiny, tmp_path, frames):
    (tmp_path / "mine.yaml").write_text(f"""
        base: {ROOT}/training/recipes/joint.yaml
        steps: 2
        batch: 2
        options:
          enhancer: {{batch: 2, options: {{pairs: {{pairs: 1}}}}}}
          detector:
            options:
              {{classes: [stone], moving: [], sets: {{boxes: 1}}, absent: {{}}, budgets: {{boxes: 2}},
               background_share: 0, teacher: false}}
    """)
    main(["train", str(tmp_path / "mine.yaml"), "--data", str(tiny), "--out", str(tmp_path / "run")])
    main(["export", str(tmp_path / "run"), "--out", str(tmp_path / "mine")])
    assert set(Detector(weights=tmp_path / "mine", min_score=0)(frames[0]).labels) == {"stone"}
    for network, name in [
        ("enhancer", "discriminator.0.0.weight"),
        ("enhancer", "blocks.0.d1.layers.0.weight"),
        ("detector", "backbone.conv_stem.weight"),
    ]:
        before, after = (load_file(folder / f"{network}.safetensors")[name] for folder in (SHIPPED, tmp_path / "mine"))
        assert 0 < (after - before).abs().max() < 0.02, name


def test_a_recipe_that_is_its_own_base_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_text("base: a.yaml")
    with pytest.raises(InputError, match="its own base"):
        Recipe.read(tmp_path / "a.yaml")


@pytest.mark.parametrize("sides", [("raw-890", "reference-890"), ("input", "GT"), ("trainA", "trainB"), ("Inp", "GTr")])
def test_pairs_as_uieb_lsui_and_euvp_come(tmp_path, sides):
    with pytest.raises(InputError, match="must hold one of"):
        read_pairs(tmp_path)
    for value, (side, name) in enumerate(zip(sides, ("7.png", "7.BMP"), strict=True)):
        (tmp_path / side).mkdir()
        cv2.imwrite(str(tmp_path / side / name), np.full((4, 4), value, np.uint8))
    assert [[image.max() for image in pair] for pair in read_pairs(tmp_path)] == [[0, 1]]


def test_an_interrupted_run_resumes_to_the_same_weights(tiny, tmp_path, monkeypatch):
    loop.train(KEYPOINTS, tiny, tmp_path / "whole")
    with monkeypatch.context() as patch:
        batch = loop.Batches.__getitem__
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop.Batches, "__getitem__", lambda self, step: batch(self, step) if step < 2 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            loop.train(KEYPOINTS, tiny, tmp_path / "broken")
    loop.train(KEYPOINTS, tiny, tmp_path / "broken")
    torch.testing.assert_close(*(loop.restore(tmp_path / name).state_dict() for name in ("whole", "broken")))
    assert list((tmp_path / "whole").glob("events.out.tfevents*"))
    with pytest.raises(InputError, match="another recipe"):
        loop.train(dataclasses.replace(KEYPOINTS, seed=1), tiny, tmp_path / "whole")


def test_two_processes_share_their_gradients(tiny, tmp_path):
    (tmp_path / "r.yaml").write_text(yaml.safe_dump(dataclasses.asdict(KEYPOINTS)))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    command = ["-m", "training", "train", tmp_path / "r.yaml", "--data", tiny, "--out", tmp_path / "two"]
    subprocess.run([*torchrun, *command], cwd=ROOT, check=True, timeout=300)
    loop.train(KEYPOINTS, tiny, tmp_path / "one")
    one, two = (loop.restore(tmp_path / name).net.descriptor_head[1].weight for name in ("one", "two"))
    assert 1e-4 < (one - two).abs().max() < 1e-2, "the same start, moved by the second process's data too"


def test_adapting_writes_a_usable_folder_and_leaves_the_shipped_one(folder_of, frames, tmp_path, capsys):
    before = (SHIPPED / "manifest.json").read_bytes()
    main(["adapt", str(folder_of(frames[:8])), "--out", str(tmp_path / "mine"), "--steps", "2"])
    result = Weights(tmp_path / "mine")["matcher"]["scores"]["adaptation"]
    assert result["after"]["verified_matches"] > 0.8 * result["before"]["verified_matches"] > 400
    assert ("No better" in capsys.readouterr().out) != result["better"]
    assert Weights(tmp_path / "mine")["keypoints"]["sha256"] != Weights()["keypoints"]["sha256"]
    assert (SHIPPED / "manifest.json").read_bytes() == before
    with pytest.raises(SystemExit, match="not empty"):
        main(["adapt", "builtin", "--out", str(SHIPPED)])


def test_yolo_voc_and_coco_labels_as_people_save_them(tmp_path):
    for folder in ("yolo/images", "yolo/labels", "voc/JPEGImages", "voc/Annotations"):
        (tmp_path / folder).mkdir(parents=True)
    for path in ("yolo/images/a.png", "voc/JPEGImages/a.png"):
        cv2.imwrite(str(tmp_path / path), np.zeros((100, 200), np.uint8))
    box = "<bndbox><xmin>50</xmin><ymin>25.0</ymin><xmax>150</xmax><ymax>75</ymax></bndbox>"
    coco = {"images": [{"id": 5, "file_name": "yolo/images/a.png"}], "categories": [{"id": 2, "name": "crab"}]}
    for path, text in {
        "data.yaml": "names:\n  0: eel\n  1: crab\n",
        "yolo/labels/a.txt": "1.0 0.5 0.5 0.5 0.5\n\n0 0.1 0.1 0 0\n",
        "voc/Annotations/a.xml": f"<annotation>\n<object><name>crab </name>{box}</object></annotation>",
        "coco.json": json.dumps(coco | {"annotations": [{"image_id": 5, "category_id": 2, "bbox": [50, 25, 100, 50]}]}),
    }.items():
        (tmp_path / path).write_text(text, "utf-8-sig", newline="\r\n")
    for name in ("yolo", "voc", "coco.json"):
        [item] = read_labelled(tmp_path / name)
        assert (item.names, item.boxes.tolist()) == (["crab"], [[50, 25, 150, 75]])


def test_carnet_is_invertible():
    net, image, mix = carnet.CARNet(carnet.CONFIGS["paper"]), torch.rand(2, 3, 16, 16), torch.eye(3)[:2]
    for weight in net.blocks.parameters():
        torch.nn.init.normal_(weight, std=0.05)
    guide = carnet.Guide(mix, torch.cat([mix, torch.rand(2, net.config.context)], 1))
    low, high = net.encode(image, guide)
    assert (low - torch.nn.functional.avg_pool2d(image, 4)).abs().mean() > 0.02
    torch.testing.assert_close(net.decode(low, high, guide), image, atol=1e-4, rtol=0)


def test_sinkhorn_gives_each_point_one_partner_or_the_dustbin():
    logits = torch.zeros(1, 4, 4)
    logits[0, :3, :3] = torch.tensor([[20.0, -9, -9], [9, -9, -9], [-9, -9, 20]])
    assignment = superglue.sinkhorn(logits, 200).exp()[0]
    assert assignment[:3].argmax(1).tolist() == [0, 3, 2]
    torch.testing.assert_close(assignment[:3].sum(1), torch.ones(3), atol=0.02, rtol=0)


def test_cell_labels():
    points = np.array([[10.2, 3.0], [-3, 4], [0, 15]])
    assert cell_labels(points, 16, 1).tolist() == [[64, 26], [56, 64]]
    assert cell_labels(points, 16, 2).tolist() == [[16, 5], [12, 16]]
