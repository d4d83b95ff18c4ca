"""What a column's name says of the whole numbers in it."""

import re
from functools import lru_cache
from typing import Literal

# `code` labels things, once each or many times. `maybe_id` needs the numbers' own evidence too.
Hint = Literal["code", "maybe_id", "quantity"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|#")
# What pandas, R, Spark and an upload itself call a column that has no name.
_NAMELESS = re.compile(r"(Unnamed: \d+(\.\d+)?|column_1|\.\.\.1|X|X\.1|_c0|level_0|__index_level_\d+__)_*")
_CHINESE_CODE = re.compile("(编号|序号|编码|代码|邮编|[学工账卡单]号)$")
_CHINESE_QUANTITY = re.compile("[年月日价额量数率]|时间|收入")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CODES = _words("id uid key code zip zipcode postcode postalcode postal pincode plz cep fips naics mcc sku rowid")
_NUMBERINGS = _words("no nr nbr num number # index idx ref serial")
_NUMBERED = _words(
    "row record case account acct customer cust client member user employee emp student patient policy order "
    "invoice ticket transaction serial reference phone store shop branch product item"
)
_JOINED_CODE = re.compile(f"({'|'.join(sorted(_NUMBERED))})({'|'.join(sorted(_NUMBERINGS | {'id', 'code'}))})")
# As in lines_of_code and income_by_zip.
_LINKS = _words("of by per in")
_TIMES = _words("age year yr month week day date hour minute second time timestamp")
_QUANTITIES = _words(
    "count total sum mean median amount amt quantity qty price cost fee income salary wage revenue sale balance "
    "score rank rating point size length width height weight area distance duration tenure dose temperature population"
)


@lru_cache(maxsize=1024)
def hint_of(name: str) -> Hint | None:
    if _CHINESE_CODE.search(name):
        return "code"
    words = [word.lower() for word in _WORD.findall(name)]
    if _NAMELESS.fullmatch(name) or not words:
        return "maybe_id"
    singulars = {word.removesuffix("s") for word in words}
    if _CHINESE_QUANTITY.search(name) or singulars & _TIMES or _LINKS.intersection(words[1:-1]):
        return "quantity"
    first, last = words[0], words[-1]
    is_quantity = bool(singulars & _QUANTITIES)
    if last in _CODES or _JOINED_CODE.fullmatch("".join(words[-2:])) or (first == "id" and not is_quantity):
        return "code"
    if last in _NUMBERINGS and not is_quantity:
        return "maybe_id"
    return "quantity" if is_quantity or (first in ("n", "num", "number") and len(words) > 1) else None


def ends_like_an_id(name: str) -> bool:
    """Whatever comes before, as in `time_id` or `sale_no`, except that a `price_index` is a quantity."""
    words = _WORD.findall(name)
    last = words[-1].lower() if words else ""
    return last in ("id", "no", "key") or (last == "index" and hint_of(name) != "quantity")
