"""Score photos against text prompts with SigLIP (Zhai et al., 2023)."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from models_ml.base import hub
from models_ml.base.cache import FeatureCache, decode_stored
from models_ml.contract import Photo, Workspace
from scoring.base.errors import InputError

DEFAULT_TAGGER = "google/siglip-base-patch16-224"
_PARTS = ["config.json", "tokenizer.json", "model.safetensors"]
_PROMPT_TOKENS = 64  # SigLIP was trained on prompts padded to this length


class TaggerUnavailableError(InputError):
    """The model is not on this machine and cannot be downloaded, or it is damaged."""


class Tagger:
    """SigLIP from `source`, a hub name or a folder. Embeddings are cached, so new prompts are cheap."""

    def __init__(self, workspace: Workspace, source: str = DEFAULT_TAGGER) -> None:
        self._source, self._workspace = source, workspace
        self._folder = _find(source)
        self._cache = FeatureCache(workspace, f"siglip {self._folder}")
        self._prompts: dict[str, np.ndarray] = {}

    def scores(self, photos: Sequence[Photo], prompts: Sequence[str]) -> np.ndarray:
        """Return (photos, prompts) log-odds that the prompt is the photo's caption."""
        if not photos:
            return np.empty((0, len(prompts)))
        if new := [prompt for prompt in prompts if prompt not in self._prompts]:
            self._prompts.update(zip(new, self._cached_prompts(new), strict=True))
        similarity = (
            self._cache.stack(photos, self._embed_photos) @ np.stack([self._prompts[p] for p in prompts]).T
        )
        return similarity * self._model.logit_scale.exp().item() + self._model.logit_bias.item()

    def classify(self, photos: Sequence[Photo], classes: Mapping[str, Sequence[str]]) -> np.ndarray:
        """Return (photos, classes) shares that sum to 1. A class is as likely as its best prompt."""
        scores = self.scores(photos, [prompt for prompts in classes.values() for prompt in prompts])
        starts = np.cumsum([0, *map(len, classes.values())])[:-1]
        best = np.maximum.reduceat(scores, starts, axis=1)
        odds = np.exp(best - best.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    @cached_property
    def _model(self) -> Any:
        import transformers

        from models_ml.base.device import torch_device

        hub.quieten_transformers()
        try:
            model: Any = transformers.SiglipModel.from_pretrained(self._folder, use_safetensors=True)
        except Exception as error:  # transformers and safetensors raise many kinds
            raise TaggerUnavailableError(f"The model {self._source} is damaged, or is not SigLIP.") from error
        return model.eval().requires_grad_(False).to(torch_device(self._workspace))

    def _embed_photos(self, photos: Sequence[Photo]) -> np.ndarray:
        size = (self._model.config.vision_config.image_size,) * 2
        pixels = np.array([decode_stored(p, size).resize(size, Image.Resampling.BICUBIC) for p in photos])
        return self._unit_embeddings(
            self._model.vision_model, pixels.transpose(0, 3, 1, 2) / np.float32(127.5) - 1
        )

    def _cached_prompts(self, prompts: Sequence[str]) -> Iterator[np.ndarray]:
        """Embed prompts through the feature cache, each keyed by its own text."""
        cache = FeatureCache(self._workspace, f"siglip prompts {self._folder}")
        texts = [Photo(prompt, prompt.encode) for prompt in prompts]
        return cache.stream(texts, lambda some: self._embed_prompts([text.key for text in some]))

    def _embed_prompts(self, prompts: Sequence[str]) -> np.ndarray:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.enable_truncation(_PROMPT_TOKENS)
        tokenizer.enable_padding(length=_PROMPT_TOKENS, pad_id=tokenizer.token_to_id("</s>"))
        return self._unit_embeddings(
            self._model.text_model, np.array([tokenizer.encode(p).ids for p in prompts])
        )

    def _unit_embeddings(self, tower: Any, inputs: np.ndarray) -> np.ndarray:
        import torch

        vectors = tower(torch.from_numpy(inputs).to(self._model.device)).pooler_output.cpu().numpy()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _find(source: str) -> Path:
    if all((Path(source).expanduser() / part).is_file() for part in _PARTS):
        return Path(source).expanduser().resolve()
    failure = TaggerUnavailableError(
        f"The model {source} could not be downloaded from Hugging Face, and is no folder that holds it."
    )
    return hub.download(source, _PARTS, failure=failure)
