"""Telling free text, which is learned from its words, from categories and ids."""

import re
from collections import Counter

import polars as pl

from ml.features.words.splitting import MOST_CHARACTERS, UNSPACED, words_of

_FEWEST_TEXTS, _SAMPLE = 30, 300
# The share of rows whose text no other row has. It is about the chance that a new row's will be new too.
_LEAST_SHARE_ALONE = 0.25
# A first name and a surname are not enough.
_FEWEST_WORDS, _FEWEST_RECURRING = 2.5, 10
# A piece between spaces that has a letter, or two characters where no spaces are written.
_COUNTED = re.compile(f"[{UNSPACED}]{{2}}|[^\\W\\d_{UNSPACED}][^\\s{UNSPACED}]*")


def sample_of_texts(texts: pl.Series) -> pl.Series:
    """By their hashes, since the texts come in no fixed order. So the sample of samples is that of the whole."""
    hashes = texts.hash()
    return texts.filter(hashes <= hashes.bottom_k(_SAMPLE).max()) if len(texts) > _SAMPLE else texts


def is_prose(texts: pl.Series, share_alone: float) -> bool:
    """From a column's different texts, or a sample of them."""
    if len(texts) < _FEWEST_TEXTS or share_alone < _LEAST_SHARE_ALONE:
        return False
    sample = sample_of_texts(texts).str.head(MOST_CHARACTERS).to_list()
    if sum(len(_COUNTED.findall(text)) for text in sample) < _FEWEST_WORDS * len(sample):
        return False
    uses = Counter(word for text in sample for word in words_of(text) if not word.isdigit())
    return sum(count > 1 for count in uses.values()) >= _FEWEST_RECURRING
