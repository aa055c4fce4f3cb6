"""Turn predictions into the JSON answers and overlays that the API, the console and jobs return."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from models_ml.contract import Prediction, Predictor
from models_ml.photos import PhotoError, decode_photo

OVERLAY_SIDE = 640
RAISED, LOWERED = (0, 150, 255), (255, 110, 0)  # blue and orange stay apart for colour-blind readers


def answer_photos(predictor: Predictor, contents: Sequence[bytes], *, explain: bool) -> list[dict[str, Any]]:
    predictions = predictor.predict(contents, explain=explain)
    return [_answer(prediction, content) for prediction, content in zip(predictions, contents, strict=True)]


def draw_overlay(content: bytes, regions: np.ndarray) -> bytes:
    """Return the photo as a JPEG, tinted where it raised and lowered the score."""
    photo = decode_photo(content, at_least=(OVERLAY_SIDE, OVERLAY_SIDE))
    photo.thumbnail((OVERLAY_SIDE, OVERLAY_SIDE))
    strongest = np.quantile(np.abs(regions), 0.98) or 1.0
    shares = Image.fromarray(np.clip(regions / strongest, -1, 1).astype(np.float32))
    share = np.asarray(shares.resize(photo.size, Image.Resampling.BILINEAR))[..., None]
    grey, opacity = np.asarray(photo.convert("L"))[..., None], 0.7 * np.abs(share)
    tinted = (1 - opacity) * grey + opacity * np.where(share > 0, RAISED, LOWERED)
    jpeg = io.BytesIO()
    Image.fromarray(tinted.astype(np.uint8)).save(jpeg, "JPEG", quality=85)
    return jpeg.getvalue()


def _answer(prediction: Prediction | PhotoError, content: bytes) -> dict[str, Any]:
    if isinstance(prediction, PhotoError):
        return {"error": f"The file {prediction}."}
    answer = {name: getattr(prediction, name) for name in ("score", "low", "high", "unfamiliar")}
    if explanation := prediction.explanation:
        overlay = (
            "data:image/jpeg;base64," + base64.b64encode(draw_overlay(content, explanation.regions)).decode()
        )
        answer["explanation"] = {
            "raw": explanation.raw,
            "base": explanation.base,
            "regions": explanation.regions.tolist(),
            "overlay": overlay,
        }
    return answer
