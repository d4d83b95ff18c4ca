"""The forms in which a cell is held. A form and a 64-bit payload give back the very text that was written.

They are stored with data sets, so their numbers never change.
"""

import numpy as np

from ml.base.arrays import Flags

# Up to here a form is a decimal's number of places, and the payload is its digits: 1.10 is 110 with 2 places.
MOST_PLACES = 20
# The bits of a number from a format that has floats.
FLOAT = 21
GAP = 22
# A bare NA in a file that quotes all its text, as R does. It is a gap, whatever "NA" in quotes may be.
BARE_NA = 23
# Any other text. The payload is its place among the column's spellings.
SPELT = 24
# 2024-03-31, as days since 1970.
DATE = 25
# 2024-03-31 14:30:00, as microseconds since 1970. To it are added the fraction's digits, and any of the next three.
MOMENT = 32
WITH_T, WITH_Z, WITH_ZERO_OFFSET = 10, 20, 40
FORM_COUNT = MOMENT + 60

# It ends each spelling, since UTF-8 never has it.
END_OF_SPELLING = 0xFF
END = bytes([END_OF_SPELLING])


def _among(*forms: int) -> Flags:
    return np.isin(np.arange(FORM_COUNT), forms)


GAPS = _among(GAP, BARE_NA)
POINTED = _among(*range(1, MOST_PLACES + 1))
UNPOINTED = _among(0, FLOAT)
NUMBERS = POINTED | UNPOINTED
TIMES = _among(DATE, *range(MOMENT, FORM_COUNT))
FLOATS = _among(FLOAT)
NOT_SPELT = ~_among(SPELT)
NOTHING = _among()
