"""Download pretrained models from Hugging Face, or find them in its local cache."""

from collections.abc import Sequence
from pathlib import Path

from scoring.base.errors import InputError

TIMEOUT_SECONDS = 8


def download(name: str, needed: Sequence[str], *, also: Sequence[str] = (), failure: InputError) -> Path:
    """Return a folder with the `needed` files and any that match `also`. Cached ones need no network."""
    from huggingface_hub import model_info, snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, part) for part in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        model_info(name, timeout=TIMEOUT_SECONDS)  # fails fast, where a download would keep trying
        return Path(snapshot_download(name, allow_patterns=[*needed, *also]))
    except Exception as error:  # the hub and its HTTP client raise many kinds
        raise failure from error


def quieten_transformers() -> None:
    """Stop transformers from logging progress bars and every unused weight of a checkpoint."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
