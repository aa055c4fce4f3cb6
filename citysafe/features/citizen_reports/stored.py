"""Reading a study's reports and ratings back. Web processes use this, so it imports nothing heavy."""

from collections.abc import Sequence

import numpy as np
import orjson

from citysafe.models import Reports
from models_ml.topics.nearby import PlacedTopics
from survey.models import Study
from survey.storage import files


def study_reports(study: Study) -> Reports | None:
    return Reports.objects.filter(study=study).first()


def placed_topics(reports: Reports | None) -> PlacedTopics | None:
    if reports is None or not reports.topics:
        return None
    return PlacedTopics(**files.read_arrays(reports.file, "lat", "lon", "shares"))


def pack_texts(texts: Sequence[str | None]) -> np.ndarray:
    """Pack texts as JSON bytes, since a NumPy string array pads each to the length of the longest."""
    return np.frombuffer(orjson.dumps(texts), np.uint8)


def unpack_texts(packed: np.ndarray) -> list[str]:
    return orjson.loads(packed.tobytes())
