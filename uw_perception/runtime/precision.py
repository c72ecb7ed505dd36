"""Which parts of each network a GPU runs in FP16: the learned layers.

The rest stays in FP32. Pixel positions need more than 11 bits, and the Hessian and the colour fit take small
differences of large values.
"""

HALF = {
    "enhancer": ("discriminator",),
    "detector": ("backbone", "laterals", "extras", "heads"),
    "keypoints": ("stages", "rejoin", "descriptor_head", "cell_head"),
    "matcher": ("layers",),
}
