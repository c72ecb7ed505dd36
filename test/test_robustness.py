import numpy as np
import pytest
import torch
from scipy.spatial.distance import jensenshannon

from training.__main__ import main
from training.attacks import PAPER_ATTACKS, contrastive, pgd
from training.chain import Chain, patches
from training.data.files import read_pairs
from training.data.labels import Labelled, read_labelled
from training.perturbed import Attacker, as_tensor
from training.scores import average_precision, fidelity
from training.triplet import MARGIN, jensen_shannon, triplet_loss
from uw_perception import Detector, Enhancer
from uw_perception.images import patch_lines
from uw_perception.results import Detections
from uw_perception.weights import Weights


@pytest.fixture(scope="module")
def chain():
    return Chain.of(Weights())


def test_pgd_reaches_the_corner_of_its_budget_and_stays_an_image():
    image, direction = torch.tensor([0.0, 100, 100, 254]), torch.tensor([-1.0, -1, 1, 1])
    assert pgd(lambda x: x @ direction, image, 2, 10).tolist() == [0, 98, 102, 255]
    assert 0 < (pgd(None, image, 2, 0) - image).abs().max() <= 2


def test_the_contrastive_attack_favours_the_raw_frame():
    raw, reference = torch.zeros(4), torch.ones(4)
    assert [contrastive(x, raw, reference).item() for x in (raw, reference, reference / 4)] == [1, -1, 0.5]


def test_the_triplet_loss():
    mixes = torch.tensor([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]])
    assert jensen_shannon(mixes, mixes)[0, 1].item() == pytest.approx(jensenshannon(*mixes.numpy()) ** 2, rel=1e-4)
    kinds = torch.tensor([0, 0, 1, 1])
    assert triplet_loss(torch.eye(3)[kinds], kinds) == 0
    assert triplet_loss(torch.full((4, 3), 1 / 3), kinds) == pytest.approx(MARGIN)


def test_average_precision_by_hand():
    """A hit, a false box, then the other hit: precision is 1 up to half the recall, and 2/3 beyond."""
    boxes = np.array([[20 * i, 0, 20 * i + 10, 10] for i in range(7)], np.float32)
    rows = [0, 1, 2, 6, 6, 6, 3, 4, 5]
    found = Detections(boxes[rows] - 0.5, np.linspace(1, 0.5, 9), np.array(["eel"] * 9), np.ones(9, bool))
    score = average_precision([found], [Labelled(None, boxes[:6], ["eel"] * 6)])["map50"]
    assert score == pytest.approx(100 * (51 + 50 * 2 / 3) / 101)


def test_the_attacked_chain_is_the_one_that_ships(chain, data):
    for item in read_labelled(data / "detection/aquarium/valid")[::50]:
        enhanced = Enhancer()(item.image)
        assert (chain.enhanced(as_tensor([item.image])) - as_tensor([enhanced])).abs().mean() < 0.6
        best = chain(as_tensor([item.image])).logits.softmax(2)[..., 1:].max().item()
        assert best == pytest.approx(Detector(min_score=0)(enhanced).scores.max(), abs=0.05)


@pytest.mark.parametrize("attack", PAPER_ATTACKS)
def test_each_attack_keeps_its_budget_and_does_more_harm_than_noise(chain, data, attack):
    items, classes = read_labelled(data / "detection/aquarium/valid")[::32], Weights()["detector"]["classes"]
    enhance, detect, scores = Enhancer(), Detector(min_score=0.01), []
    for steps in (0, 3):
        images = Attacker(chain, classes, 8, steps).detection(items, attack)
        assert {np.abs(a.astype(int) - item.image).max() for a, item in zip(images, items, strict=True)} == {8}
        scores.append(average_precision([detect(enhance(image)) for image in images], items)["map50"])
    assert scores[1] < 0.8 * scores[0]


def test_the_vision_attack_costs_under_a_decibel(chain, data):
    pairs, enhance = read_pairs(data / "enhancement/lsui/valid")[::3], Enhancer()
    raw, references = zip(*pairs, strict=True)
    clean, attacked = (
        fidelity(list(map(enhance, images)), references)["psnr"]
        for images in (raw, Attacker(chain, [], 2, 10).vision(pairs))
    )
    assert 0.3 < clean - attacked < 1


def test_patches_are_spread_over_frames_of_any_size():
    assert patch_lines(80, 16).reshape(4, 4).tolist() == [list(range(start, start + 4)) for start in (8, 28, 48, 68)]
    assert set(patch_lines(3, 64)) == {0, 1, 2}


def test_the_discriminator_notices_a_detection_attack(chain, data):
    items = read_labelled(data / "detection/aquarium/valid")[::16]
    attacked = Attacker(chain, Weights()["detector"]["classes"], 2, 3).detection(items, "cwa")
    before, after = (
        torch.cat([chain.enhancer.discriminate(patches(chain.enhancer, as_tensor([image]))) for image in images])
        for images in ([item.image for item in items], attacked)
    )
    assert jensen_shannon(before, after).mean() > 3 * jensen_shannon(before, before).mean() + 0.02


def test_the_tables_command(data, capsys):
    sets = ["--pairs", "enhancement/uieb/test", "--boxes", "detection/ruie/valid", "--attacks", "cwa"]
    main(["tables", "--data", str(data), *sets, "--every", "15", "--steps", "2", "--discriminator"])
    _, paired, unpaired, boxes, verdicts = (part.splitlines() for part in capsys.readouterr().out.split("\n\n"))
    assert paired[1].split() == ["psnr", "ssim", "uciqe", "uism", "uiqm"]
    raw, enhanced, attacked = (float(row.split()[-5]) for row in paired[2:5])
    assert raw < attacked < enhanced
    assert unpaired[1].split() == ["uciqe", "uism", "uiqm"]
    assert float(boxes[3].split()[1]) < float(boxes[2].split()[1])
    assert [sum(map(float, row.split()[1:])) for row in verdicts[2:]] == pytest.approx([100] * 3)
