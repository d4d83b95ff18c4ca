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


def is_prose(texts: pl.Series, counts: pl.Series) -> bool:
    """From the different texts of a column, and the rows of each."""
    if len(texts) < _FEWEST_TEXTS or (counts == 1).sum() < _LEAST_SHARE_ALONE * int(counts.sum()):
        return False
    # By their hashes, since the texts come in no fixed order.
    sample = texts.gather(texts.hash().arg_sort()[:_SAMPLE]).str.head(MOST_CHARACTERS).to_list()
    if sum(len(_COUNTED.findall(text)) for text in sample) < _FEWEST_WORDS * len(sample):
        return False
    uses = Counter(word for text in sample for word in words_of(text) if not word.isdigit())
    return sum(count > 1 for count in uses.values()) >= _FEWEST_RECURRING
