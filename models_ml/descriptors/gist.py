"""GIST (Oliva and Torralba, 2001): the mean Gabor energy of a photo, by place, scale and orientation."""

from functools import cache

import numpy as np
from PIL import Image
from scipy import fft

SIDE = 128
GRID, SCALES, ORIENTATIONS = 4, 4, 8
_WHITENING_CYCLES = 4  # per photo: slower changes are lighting, and are taken out


def gist(photo: Image.Image, side: int = SIDE) -> np.ndarray:
    """Compute GIST as (4, 4, 32): rows, columns, and eight orientations at each of four scales, finest first.

    The whole photo is resized to `side` pixels square, a multiple of 4.
    """
    grey = np.asarray(photo.convert("L").resize((side, side), Image.Resampling.BILINEAR), np.float32)
    margin = side // 8  # mirrored, or the transform would join opposite edges
    spectrum = fft.fft2(_even_contrast(np.pad(grey, margin, mode="symmetric"), side))
    inside, cell = slice(margin, margin + side), side // GRID
    # One axis at a time, so that the margin's rows are never transformed.
    columns = fft.ifft(spectrum * gabor_bank(len(spectrum)), axis=1, overwrite_x=True)[:, inside]
    energy = np.abs(fft.ifft(columns, axis=2, overwrite_x=True)[:, :, inside])
    bands = energy.reshape(-1, GRID, cell, side).mean(axis=2)
    return bands.reshape(-1, GRID, GRID, cell).mean(axis=3).transpose(1, 2, 0)


@cache
def gabor_bank(side: int) -> np.ndarray:
    """Return (32, side, side) transfer functions. Scale s peaks at 0.3 / 1.85^s cycles a pixel."""
    down, across = np.meshgrid(fft.fftfreq(side), fft.fftfreq(side), indexing="ij")
    peak = 0.3 / 1.85 ** np.arange(SCALES)[:, None, None, None]
    direction = np.pi / ORIENTATIONS * np.arange(ORIENTATIONS)[:, None, None]
    turn = (np.arctan2(down, across) - direction + np.pi) % (2 * np.pi) - np.pi
    bank = np.exp(-3.5 * (np.hypot(down, across) / peak - 1) ** 2 - 2 * np.pi * turn**2)
    bank[..., 0, 0] = 0  # the mean has no orientation
    bank[bank < 1e-12] = 0  # denormal numbers are slow
    return bank.reshape(-1, side, side).astype(np.float32)


def _even_contrast(grey: np.ndarray, side: int) -> np.ndarray:
    """Whiten the log intensity, and divide it by its local contrast."""
    cycles = (fft.fftfreq(len(grey))[:, None] ** 2 + fft.rfftfreq(len(grey)) ** 2) * side**2
    low_pass = np.exp2(-np.minimum(cycles / _WHITENING_CYCLES**2, 40)).astype(np.float32)

    def blur(values: np.ndarray) -> np.ndarray:
        return fft.irfft2(fft.rfft2(values) * low_pass, values.shape)

    intensity = np.log1p(grey)
    detail = intensity - blur(intensity)
    return detail / (0.2 + np.sqrt(np.abs(blur(detail**2))))
