"""The one rule for what the words of a text are."""

import re
from unicodedata import normalize

MOST_CHARACTERS = 20_000
# Thai, kana and Han, which are written without spaces.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
_LONGEST_WORD = 40
# The vowel signs of the Indian scripts are no letters to Python, and are a part of their words all the same.
_WORD = re.compile(f"(?:[^\\W_{UNSPACED}]|[\u0900-\u0963\u0981-\u0dff]){{1,{_LONGEST_WORD}}}")
_RUN = re.compile(f"[{UNSPACED}]+")


def words_of(text: str) -> list[str]:
    """Each once, in lower case. Where there are no spaces, they are the characters and their pairs."""
    text = normalize("NFKC", text[:MOST_CHARACTERS]).casefold()
    words: list[str] = _WORD.findall(text)
    for run in _RUN.findall(text):
        words += [*map(str.__add__, run, run[1:]), *run]
    return list(dict.fromkeys(words))
