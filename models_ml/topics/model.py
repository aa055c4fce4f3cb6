"""Find the topics of reports, by TF-IDF and latent Dirichlet allocation."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from models_ml.topics.words import is_street_word, without_accents

TOPICS = 9
MIN_WORD_COUNT = 15
FITTED_REPORTS = 20_000  # drawn at random; every report then gets its topics
_VISITS = 60_000  # a cap on reports times passes
_FEW_REPORTS = 2000
_SHOWN_WORDS, _LEADING_WORDS = 8, 60


@dataclass(frozen=True)
class Topics:
    """The topics of a set of reports, the most common first."""

    shares: np.ndarray  # (reports, topics), each row adding up to 1; NaN for a report with no common word
    words: list[list[tuple[str, float]]]  # each topic's leading words that may be shown, and their weights


def find_topics(
    bags: Sequence[str],
    *,
    count: int = TOPICS,
    min_word_count: int = MIN_WORD_COUNT,
    public_words: Container[str] = (),
    seed: int = 0,
) -> Topics | None:
    """Fit topics to `bags` from `bag_of_words`. Return None if fewer than two words are common enough.

    A person's name can be as frequent as any word, so only street words and `public_words` are shown.
    """
    numbers: dict[str, int] = {}
    report_bag = np.array([numbers.setdefault(bag, len(numbers)) for bag in bags], dtype=int)
    spellings = _common_words(bags, min_word_count)
    if len(spellings) < 2:
        return None
    counts = CountVectorizer(
        analyzer=lambda bag: map(without_accents, bag.split()), vocabulary=list(spellings)
    )
    distinct = counts.transform(list(numbers))
    weighted = TfidfTransformer().fit(distinct[report_bag]).transform(distinct)
    has_words = np.diff(weighted.indptr) > 0
    lda = _fit(weighted, report_bag[has_words[report_bag]], count, seed)
    shares = np.where(has_words[:, None], lda.transform(weighted), np.nan).astype(np.float32)[report_bag]
    order = np.argsort(-np.nansum(shares, axis=0), kind="stable")
    words = [_shown(lda.components_[topic], list(spellings.values()), public_words) for topic in order]
    return Topics(shares[:, order], words)


def _common_words(bags: Sequence[str], least: int) -> dict[str, str]:
    """Map each common word, without its accents, to its usual spelling."""
    totals: Counter[str] = Counter()
    usual: dict[str, str] = {}
    for word, count in Counter(word for bag in bags for word in bag.split()).most_common():
        totals[without_accents(word)] += count
        usual.setdefault(without_accents(word), word)
    return {word: usual[word] for word in sorted(totals) if totals[word] >= least}


def _fit(weighted: sparse.csr_matrix, rows: np.ndarray, count: int, seed: int) -> LatentDirichletAllocation:
    sample = np.random.default_rng(seed).permutation(rows)[:FITTED_REPORTS]
    passes = min(_VISITS // len(sample), 10)
    method = "online" if len(sample) > _FEW_REPORTS else "batch"  # online needs many updates to converge
    lda = LatentDirichletAllocation(count, learning_method=method, max_iter=passes, random_state=seed)
    return lda.fit(weighted[sample])


def _shown(weights: np.ndarray, words: list[str], public_words: Container[str]) -> list[tuple[str, float]]:
    leading = [at for at in np.argsort(-weights)[:_LEADING_WORDS] if weights[at] > 1]  # above the prior
    shown = [at for at in leading if is_street_word(words[at]) or words[at] in public_words]
    return [(words[at], float(weights[at] / weights.sum())) for at in shown[:_SHOWN_WORDS]]
