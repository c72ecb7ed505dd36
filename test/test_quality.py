"""The measures that need no reference, on pictures simple enough to work out by hand from their papers."""

from math import hypot, log

import numpy as np
import pytest

from uw_perception.evaluation.quality import uciqe, uiqm, uism

RAMP = np.tile((10 + 10 * np.arange(24, dtype=np.uint8))[:, None], (8, 1, 3))  # grey, three blocks wide


def test_uciqe_of_half_red_and_half_black():
    image = np.zeros((8, 16, 3), np.uint8)
    image[:, :8, 2] = 255
    lightness, chroma = 0.5324, hypot(0.8009, 0.6720)  # sRGB red in CIELab
    expected = 0.4680 * chroma / 2 + 0.2745 * lightness + 0.2576 * chroma / hypot(chroma, lightness) / 2
    assert uciqe(image) == pytest.approx(expected, abs=1e-3)


def test_uism_of_a_ramp():
    """Sobel is constant but at the border, where it is 0, so only the middle block counts: from 90 to 160."""
    assert uism(RAMP) == pytest.approx(2 / 3 * log(160 / 90), rel=1e-4)


def test_uiqm_of_a_ramp_and_of_a_plain_colour():
    contrast = -sum(ratio * log(ratio) for ratio in (70 / 90, 70 / 250, 70 / 410)) / 3
    assert uiqm(RAMP) == pytest.approx(0.2953 * 2 / 3 * log(160 / 90) + 3.5753 * contrast, rel=1e-4)
    plain = np.full((8, 8, 3), (50, 150, 100), np.uint8)  # red - green is -50, yellow - blue 75
    assert uiqm(plain) == pytest.approx(0.0282 * -0.0268 * hypot(50, 75) - 3.5753 * 0.5 * log(0.5), rel=1e-4)
