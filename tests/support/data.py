"""Tables for tests."""

import csv
import io
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]


def watermelon(table):
    return (ROOT / f"app/demo/data/watermelon_{table}.csv").read_bytes()


def to_csv(columns, delimiter=","):
    """A dict of columns as CSV bytes, with None and NaN as empty cells."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator="\n")
    writer.writerow(columns)
    lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values())
    writer.writerows([None if cell != cell else cell for cell in row] for row in zip(*lists, strict=True))
    return text.getvalue().encode()


def numbered(matrix, target):
    return {**{f"x{index}": column for index, column in enumerate(matrix.T)}, "y": target}


def mixed(rows=300, seed=0):
    """Numbers and categories, with and without gaps, and a target that depends on them."""
    random = np.random.default_rng(seed)
    age, income = random.normal(40, 10, rows).round(1), random.lognormal(10, 0.5, rows).round()
    colour, size = random.choice(["red", "green", "blue"], rows, p=[0.5, 0.3, 0.2]), random.choice(["S", "L"], rows)
    score = (age - 40) / 8 + np.log(income) - 10 + (colour == "red") - 2 * (colour == "blue") + (size == "L") - 1
    return {
        "age": age.tolist(),
        "income": [
            None if gap else value for value, gap in zip(income.tolist(), random.random(rows) < 0.1, strict=True)
        ],
        "colour": colour.tolist(),
        "size": [None if gap else value for value, gap in zip(size.tolist(), random.random(rows) < 0.1, strict=True)],
        "y": np.where(score + random.logistic(size=rows) > 0, "yes", "no").tolist(),
    }


def as_rows(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


ROW = {"age": 40, "income": 20_000, "colour": "red", "size": "S"}


def slow_to_fit(rows=150_000):
    """Labels that alternate along x: an unpruned tree peels off one row a level, for many seconds."""
    return {"x": list(range(rows)), "y": [row % 2 for row in range(rows)]}


TWO_BY_TWO = {"x": [0] * 40 + [1] * 40, "y": ["yes"] * 10 + ["no"] * 30 + ["yes"] * 30 + ["no"] * 10}
