"""What photos cost a voter on a phone: `python -m benchmarks.photos [bytes|waits] [--quick]`.

`bytes` weighs each rendition against the stored JPEG, and compares the two as the screen shows them.
`waits` votes every two seconds in Chromium, throttled to 1.6 Mbit/s with 150 ms of latency.
"""

import argparse
import io
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter

from benchmarks.harness import SHARED_DATA, print_table
from benchmarks.importing import open_site
from benchmarks.map_view import serve
from models_ml.photos import decode_photo, prepare_for_storage

AWKWARD = SHARED_DATA / "awkward-photos"
CAMERA = [AWKWARD / name for name in ("IMG_5195.HEIC", "Landscape_1.jpg", "jolla.jpg", "panorama-360.jpg")]
# A frame of the voting page in CSS pixels, times two.
FRAMES = {"Phone": (800, (732, 549)), "Retina laptop": (1280, (1320, 990))}
PHONE = {"viewport": {"width": 390, "height": 664}, "device_scale_factor": 3, "is_mobile": True}
WEAK_4G = {"offline": False, "latency": 150, "downloadThroughput": 200_000, "uploadThroughput": 94_000}
SECONDS_TO_DECIDE = 2
TIME_TO_NEXT_PAIR = """(button) => new Promise((resolve) => {
  const [started, frame] = [performance.now(), document.querySelector(".frame")];
  new MutationObserver(() => resolve(performance.now() - started)).observe(frame, { childList: true });
  document.querySelector(button).click();
})"""


def ssim(one: Image.Image, other: Image.Image) -> float:
    """Structural similarity of the luma (Wang, Bovik, Sheikh and Simoncelli, 2004). 1 is identical."""

    def local(values: np.ndarray) -> np.ndarray:
        return gaussian_filter(values, 1.5)

    x, y = (np.asarray(each.convert("L"), float) / 255 for each in (one, other))
    product, squares = local(x) * local(y), local(x) ** 2 + local(y) ** 2
    brightness = (2 * product + 0.01**2) / (squares + 0.01**2)
    structure = (2 * (local(x * y) - product) + 0.03**2) / (local(x * x + y * y) - squares + 0.03**2)
    return float((brightness * structure).mean())


def byte_rows() -> Iterator[list[str]]:
    from survey.storage.renditions import ENCODINGS, encode

    sets = {
        "Camera photos": CAMERA,
        "640 px, fine detail": sorted(AWKWARD.glob("DSCN*")),
        "320 px street photos": sorted((SHARED_DATA / "street-photos/photos").iterdir())[:50],
    }
    for title, paths in sets.items():
        stored = [prepare_for_storage(path.read_bytes()).jpeg for path in paths]
        for screen, (width_px, frame) in list(FRAMES.items())[: None if paths is CAMERA else 1]:
            shown = [ImageOps.contain(decode_photo(jpeg), frame) for jpeg in stored]
            for format in ENCODINGS:
                encode(stored[0], width_px, format)  # loads the codec
                started = time.process_time()
                made = [encode(jpeg, width_px, format) for jpeg in stored]
                cpu_ms = 1000 * (time.process_time() - started) / len(made)
                alike = [ssim(a, decode_photo(b).resize(a.size)) for a, b in zip(shown, made, strict=True)]
                before, after = (2 * statistics.mean(map(len, each)) / 1000 for each in (stored, made))
                sizes = [f"{before:.0f}", f"{after:.0f}", f"{after / before:.0%}"]
                quality = f"{statistics.mean(alike):.3f} ({min(alike):.3f})"
                yield [f"{title} ({len(paths)})", screen, format, *sizes, quality, f"{cpu_ms:.0f}"]


def make_study(slug: str, photos: int) -> None:
    """Each photo is another crop of a camera photo, so that the browser seldom has one already."""
    from survey.models import Photo
    from survey.storage import files
    from survey.studies import create_study

    study, rng = create_study(slug), np.random.default_rng(0)
    sources = [decode_photo(path.read_bytes(), at_least=(1400, 1400)) for path in CAMERA]
    for number in range(photos):
        source, cropped = sources[number % len(sources)], io.BytesIO()
        margins = tuple(int(share * min(source.size)) for share in rng.uniform(0, 0.05, 4))
        ImageOps.crop(source, margins).save(cropped, "JPEG", quality=95)
        stored = prepare_for_storage(cropped.getvalue())
        key = files.content_key(stored.jpeg)
        files.save(files.photo_name(key), io.BytesIO(stored.jpeg))
        photo = Photo.objects.create(key=key, fingerprint=b"", width=stored.width, height=stored.height)
        study.images.create(name=str(number), photo=photo)
    study.mark_changed(images=True)


def visit(browser: Any, address: str, votes: int, *, stored_jpeg: bool) -> list[str]:
    page, sizes = browser.new_page(**PHONE), []
    if stored_jpeg:
        ending = re.compile(r"-\d+\.(avif|webp)$")
        page.route(ending, lambda route: route.continue_(url=ending.sub(".jpg", route.request.url)))
    page.on(
        "response", lambda got: "/photos/" in got.url and sizes.append(int(got.headers["content-length"]))
    )
    page.goto(address)
    page.wait_for_selector("#start:enabled")
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", WEAK_4G)
    first, waits = page.evaluate(TIME_TO_NEXT_PAIR, "#start"), []
    for _ in range(votes):
        page.wait_for_timeout(1000 * SECONDS_TO_DECIDE)
        waits.append(page.evaluate(TIME_TO_NEXT_PAIR, "[data-choice=left]"))
    page.close()
    figures = [2 * statistics.mean(sizes) / 1000, first, statistics.mean(waits), max(waits)]
    return [f"{figure:,.0f}" for figure in figures]


def wait_rows(votes: int) -> Iterator[list[str]]:
    from playwright.sync_api import sync_playwright

    make_study("town", 8 * votes)
    address = f"{serve()}/s/town/"
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for title, stored_jpeg in {"Stored JPEG": True, "Renditions, none made ahead": False}.items():
            yield [title, *visit(browser, address, votes, stored_jpeg=stored_jpeg)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["bytes", "waits"])
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        open_site(Path(scratch))
        if arguments.part != "waits":
            header = ["Photos", "Screen", "Format", "Stored pair (kB)", "Pair sent (kB)", "Share"]
            print_table([*header, "SSIM (lowest)", "CPU to make one (ms)"], byte_rows())
        if arguments.part != "bytes":
            header = ["Photos", "A pair (kB)", "First pair (ms)", "Mean wait (ms)", "Longest wait (ms)"]
            print_table(header, wait_rows(6 if arguments.quick else 30))


if __name__ == "__main__":
    main()
