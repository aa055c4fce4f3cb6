"""Features in the style of Streetscore (Naik et al., 2014): GIST, and colour and texton histograms by region.

Streetscore's regions come from a trained model of ground, sky, buildings and trees. These are fixed, where
a street photo usually has those things.
"""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from models_ml.base.cache import cached_weights
from models_ml.base.tensor_files import write_tensors
from models_ml.contract import Workspace
from models_ml.descriptors.gist import gist
from models_ml.descriptors.words import learn_vocabulary

SIDE = 128
REGIONS = 4
TEXTONS = 512
COLOUR_BINS = (4, 14, 14)  # of L, a and b
_CHROMA = 56  # few streets have a or b beyond this
_SCALES = (0.8, 1.6, 3.2)
_ORDERS = ((0, 1), (1, 0), (0, 2), (2, 0), (1, 1))
_LEAF_PICTURES, _LEAVES = 60, 400


def streetscore(photo: Image.Image, textons: np.ndarray) -> np.ndarray:
    """Return 512 GIST values, then for each of four regions 784 colour bins and a bin for each texton."""
    small = photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    responses = filter_responses(small).reshape(SIDE**2, -1)
    texton = (responses @ textons.T - (textons**2).sum(axis=1) / 2).argmax(axis=1)
    colours = _by_region(_colour_bins(small), int(np.prod(COLOUR_BINS)))
    return np.concatenate([gist(small).ravel(), colours, _by_region(texton, len(textons))])


def filter_responses(photo: Image.Image) -> np.ndarray:
    """Return (rows, columns, 15) Gaussian derivatives, with strong contrast damped by Weber's law."""
    grey = np.asarray(photo.convert("L"), np.float32) / 255
    bank = [
        gaussian_filter(grey, scale, order) * scale ** sum(order) for scale in _SCALES for order in _ORDERS
    ]
    responses = np.stack(bank, axis=2)
    strength = np.linalg.norm(responses, axis=2, keepdims=True) + 1e-9
    return responses * np.log1p(strength / 0.03) / strength


def texton_file(workspace: Workspace) -> Path:
    """Return the textons' file. They are learned from synthetic "dead leaves", so from no test photo."""

    def learn(path: Path) -> None:
        rng = np.random.default_rng(0)
        grids = (filter_responses(_dead_leaves(rng)) for _ in range(_LEAF_PICTURES))
        write_tensors(path, {"textons": learn_vocabulary(grids, rng, TEXTONS)}, {"kind": "textons"})

    return cached_weights("textons 1", workspace, learn)


def _dead_leaves(rng: np.random.Generator, side: int = 64) -> Image.Image:
    picture = Image.new("L", (side, side), 128)
    pen, contrast = ImageDraw.Draw(picture), rng.uniform(0.1, 1) ** 2
    for x, y, size, stretch, shade, kind in rng.random((_LEAVES, 6)):
        half = 1.5 / np.sqrt(size + 0.002) * 3.0 ** (np.array([1, -1]) * (2 * stretch - 1))
        box = [*(side * np.array([x, y]) - half), *(side * np.array([x, y]) + half)]
        (pen.ellipse if kind < 0.5 else pen.rectangle)(box, int(128 + 254 * contrast * (shade - 0.5)))
    return picture


def _colour_bins(photo: Image.Image) -> np.ndarray:
    lab = np.array([np.asarray(band).ravel() for band in photo.convert("LAB").split()], np.float32)
    shares = np.vstack([lab[0] / 256, (lab[1:] - 128 + _CHROMA) / (2 * _CHROMA)])
    bins = (shares * np.array(COLOUR_BINS)[:, None]).astype(int)
    return np.ravel_multi_index(tuple(bins), COLOUR_BINS, mode="clip")


def _by_region(bins: np.ndarray, count: int) -> np.ndarray:
    histograms = np.bincount(_regions() * count + bins, minlength=REGIONS * count).reshape(REGIONS, count)
    return (histograms / histograms.sum(axis=1, keepdims=True)).ravel()


@cache
def _regions() -> np.ndarray:
    """Label each pixel as the sky, the ground, the sides of the street, or its far end."""
    down, across = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    wedge = np.abs(down) > np.maximum(0.8 * np.abs(across), 0.3)
    return np.select([wedge & (down < 0), wedge, np.abs(across) > 0.375], [0, 1, 2], 3).ravel()
