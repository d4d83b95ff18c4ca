import random

import pytest

from tests.tables.fuzzing import CASES


@pytest.mark.parametrize(("name", "count"), [("layout", 150), ("arff", 50), ("arrow", 2000), ("dates", 15)])
def test_spoiled_input_is_read_or_refused(name, count):
    chance = random.Random(0)
    for _ in range(count):
        attempt, *arguments = CASES[name](chance)
        attempt(*arguments)
