"""Reduce a report's text to a bag of words, which is all that is stored of it."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

_CONTACT = re.compile(r"(?<!\S)\S*(?:@|://|www\.)\S*")
_WORD = re.compile(r"\b[^\W\d_]{3,30}\b")


def bag_of_words(text: str) -> str:
    """Return the words in lower case and sorted, without links, addresses, numbers or function words."""
    words = _WORD.findall(_CONTACT.sub(" ", unicodedata.normalize("NFC", text).lower()))
    return " ".join(sorted(word for word in words if without_accents(word) not in _listed("function-words")))


def is_street_word(word: str) -> bool:
    """Tell whether a word is on the list of everyday words for what people report, which has no names."""
    word, listed = without_accents(word), _listed("street-words")
    return not listed.isdisjoint((word, word.removesuffix("s"), word.removesuffix("es")))


@lru_cache(maxsize=100_000)
def without_accents(word: str) -> str:
    """Strip a word's accents, which many people leave out."""
    return "".join(each for each in unicodedata.normalize("NFKD", word) if not unicodedata.combining(each))


@cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(files("models_ml.topics").joinpath(f"{name}.txt").read_text("utf-8").split())
