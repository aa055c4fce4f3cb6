"""Turn any network's raw values into scores, intervals and explanations."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from models_ml.base.cache import batches
from models_ml.base.device import one_blas_thread
from models_ml.contract import Explanation, Photo, Prediction, Workspace, require_contents, require_photos
from models_ml.photos import PhotoError, decode_photo
from models_ml.pipeline.interface import Network, Outputs
from models_ml.pipeline.metrics import Z_90
from models_ml.pipeline.model_files import StoredModel
from scoring.base.threads import prefetch_map

_DECODED_AT_ONCE = 16  # bounds the memory that large PNG or HEIC photos take


@dataclass(frozen=True)
class CalibratedPredictor:
    """The `Predictor` of every model but the estimators."""

    model: StoredModel
    network: Network
    workspace: Workspace

    def predict(self, contents: Sequence[bytes], *, explain: bool = False) -> list[Prediction | PhotoError]:
        require_contents(contents)
        results: list[Prediction | PhotoError] = []
        for some in batches(contents, _DECODED_AT_ONCE):
            decoded = list(prefetch_map(self._decode, some, min(self.workspace.threads, len(some))))
            good = [picture for picture in decoded if isinstance(picture, Image.Image)]
            with one_blas_thread():
                scored = iter(self._predictions(self.network.run(good, explain=explain)) if good else [])
            results += [each if isinstance(each, PhotoError) else next(scored) for each in decoded]
        return results

    def predict_stored(self, photos: Sequence[Photo]) -> list[Prediction]:
        require_photos(photos)
        predictions: list[Prediction] = []
        for some in batches(photos, 128):
            with one_blas_thread():
                predictions += self._predictions(self.network.run_stored(some, explain=False))
            self.workspace.progress("Scoring photos", len(predictions) / len(photos))
        return predictions

    def _decode(self, content: bytes) -> Image.Image | PhotoError:
        try:
            return decode_photo(content, at_least=self.network.input_size)
        except PhotoError as error:
            return error

    def _predictions(self, outputs: Outputs) -> list[Prediction]:
        calibration, raw = self.model.calibration, outputs.raw.astype(float)
        margin = Z_90 * self.model.spread / calibration.slope
        score, low, high = (calibration.score(raw + shift).tolist() for shift in (0, -margin, margin))
        unfamiliar = self.model.familiarity.unfamiliar(outputs.embedding).tolist()
        explanations = [_explanation(outputs, index) for index in range(len(raw))]
        return list(map(Prediction, score, low, high, unfamiliar, explanations))


def _explanation(outputs: Outputs, index: int) -> Explanation | None:
    if outputs.regions is None:
        return None
    raw, regions = float(outputs.raw[index]), outputs.regions[index].astype(float)
    return Explanation(raw - float(regions.sum()), regions, raw)
