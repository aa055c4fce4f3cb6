"""The 24 visual features of Table 2. Where the paper gives only a name, docs/appeal.md has the definition."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from PIL import Image
from scipy import fft

from models_ml.base.cache import FeatureCache, stacked
from models_ml.base.device import one_blas_thread
from models_ml.contract import Photo, Workspace
from models_ml.photos import PhotoError, decode_photo

SIDE = 384  # the longer one; sharpness and wavelets depend on scale, so every photo gets the same
BLOCK = 16
LEVELS = 3
RECIPE = f"appeal-visual-1-{SIDE}"
NAMES = (
    *("brightness", "contrast", "colour contrast", "saturation mean", "saturation variance"),
    *("colourfulness", "sharpness mean", "sharpness variance", "naturalness"),
    *(f"wavelet {channel} {level}" for channel in "HSV" for level in (1, 2, 3, "sum")),
    *(f"depth of field {channel}" for channel in "HSV"),
)
# Huang, Wang and Wu's skin, grass and sky: range of hue, and the natural saturation with its spread.
NATURAL = ((25, 70, 0.76, 0.52), (95, 135, 0.81, 0.53), (185, 260, 0.43, 0.22))
LUMA, CHROMA, OPPONENTS = 3, 4, slice(5, 7)
_HIGH = np.hypot(*np.indices((BLOCK, BLOCK))) >= BLOCK / 2  # half of the highest frequency
_TINY = 1e-9


def visual_features(photos: Sequence[Photo], workspace: Workspace) -> np.ndarray:
    """Return (photos, 24) features, cached. A photo that cannot be decoded has a row of NaN."""
    cache = FeatureCache(workspace, RECIPE)
    with one_blas_thread():
        rows = cache.stream(photos, lambda batch: map(_of_file, batch), threads=workspace.threads)
        return stacked(rows, len(photos), workspace)


def describe(photo: Image.Image) -> np.ndarray:
    """Compute one photo's features, in the order of `NAMES`."""
    scale = SIDE / max(photo.size)
    size = [max(2, round(side * scale / 32)) * 32 for side in photo.size]  # whole blocks at every level
    photo = photo.resize((size[0], size[1]), Image.Resampling.BILINEAR)
    rgb, hsv = np.asarray(photo), np.asarray(photo.convert("HSV"))
    luma, mean, variance = _moments(rgb)
    plain = [mean[LUMA], variance[LUMA], variance[:3].sum(), mean[CHROMA], variance[CHROMA]]
    # Hasler and Süsstrunk's, on their scale of 0 to 255.
    colourfulness = 255 * (np.sqrt(variance[OPPONENTS].sum()) + 0.3 * np.hypot(*mean[OPPONENTS]))
    return np.array(
        [*plain, colourfulness, *_sharpness(luma), _naturalness(rgb, hsv), *_wavelets(hsv)], np.float32
    )


def _of_file(photo: Photo) -> np.ndarray:
    try:
        return describe(decode_photo(photo.read(), at_least=(SIDE, SIDE)))
    except PhotoError:
        return np.full(len(NAMES), np.nan, np.float32)


# The passes over pixels release the GIL, so that threads run in parallel.
@njit(cache=True, nogil=True)
def _moments(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the luma plane, and the mean and variance of red, green, blue, LUMA, CHROMA and OPPONENTS."""
    luma, sums, squares = np.empty(rgb.shape[:2], np.float32), np.zeros(7), np.zeros(7)
    for y, x in np.ndindex(luma.shape):
        red, green, blue = rgb[y, x, 0] / 255, rgb[y, x, 1] / 255, rgb[y, x, 2] / 255
        luma[y, x] = grey = 0.299 * red + 0.587 * green + 0.114 * blue
        chroma = max(red, green, blue) - min(red, green, blue)
        for index, value in enumerate(
            (red, green, blue, grey, chroma, red - green, (red + green) / 2 - blue)
        ):
            sums[index] += value
            squares[index] += value * value
    mean = sums / luma.size
    return luma, mean, np.maximum(squares / luma.size - mean**2, 0)


def _sharpness(luma: np.ndarray) -> tuple[float, float]:
    blocks = luma.reshape(luma.shape[0] // BLOCK, BLOCK, -1, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK, BLOCK)
    energy = fft.dctn(blocks, axes=(1, 2), norm="ortho") ** 2
    energy[:, 0, 0] = (BLOCK / 255) ** 2  # in place of the mean, one grey level, so flat blocks are not sharp
    share = energy[:, _HIGH].sum(axis=1) / energy.sum(axis=(1, 2))
    return share.mean(), share.var()


@njit(cache=True, nogil=True)
def _naturalness(rgb: np.ndarray, hsv: np.ndarray) -> float:
    pixels, sums = np.zeros(len(NATURAL)), np.zeros(len(NATURAL))
    for y, x in np.ndindex(rgb.shape[:2]):
        high, low = hsv[y, x, 2] / 255, min(rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]) / 255
        saturation, hue_deg = (high - low) / (1 - abs(high + low - 1) + _TINY), 360 * (hsv[y, x, 0] / 255)
        if 0.2 <= (high + low) / 2 <= 0.8 and saturation > 0.1:
            for index, (first, last, _, _) in enumerate(NATURAL):
                if first <= hue_deg <= last:
                    pixels[index] += 1
                    sums[index] += saturation
    total = 0.0
    for index, (_, _, natural, spread) in enumerate(NATURAL):
        total += pixels[index] * np.exp(
            -0.5 * ((sums[index] / max(pixels[index], 1) - natural) / spread) ** 2
        )
    return total / max(pixels.sum(), 1)


def _wavelets(pixels: np.ndarray) -> np.ndarray:
    """Return the mean Haar detail of each level, their sum, and the finest level's share in the centre."""
    means, central = np.empty((2, 3, LEVELS))
    for level in range(LEVELS):
        pixels, means[:, level], central[:, level] = _haar_step(pixels)
    return np.concatenate([np.column_stack([means, means.sum(axis=1)]).ravel() / 255, central[:, 0]])


@njit(cache=True, nogil=True)
def _haar_step(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the next level, and each channel's mean detail and its share in the central quarter."""
    rows, columns = pixels.shape[0] // 2, pixels.shape[1] // 2
    coarse, whole, central = np.empty((rows, columns, 3), np.float32), np.zeros(3), np.zeros(3)
    for y, x, channel in np.ndindex(coarse.shape):
        a, b = np.float32(pixels[2 * y, 2 * x, channel]), np.float32(pixels[2 * y, 2 * x + 1, channel])
        c, d = (
            np.float32(pixels[2 * y + 1, 2 * x, channel]),
            np.float32(pixels[2 * y + 1, 2 * x + 1, channel]),
        )
        coarse[y, x, channel] = (a + b + c + d) / 2
        detail = (abs(a - b + c - d) + abs(a + b - c - d) + abs(a - b - c + d)) / 6
        whole[channel] += detail
        if rows // 4 <= y < rows - rows // 4 and columns // 4 <= x < columns - columns // 4:
            central[channel] += detail
    return coarse, whole / (rows * columns), central / (whole + _TINY)
