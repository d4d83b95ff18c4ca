"""The confusion matrix."""

import numpy as np

from ml.base.arrays import Floats
from ml.evaluation.metrics import Metrics
from ml.models.model import Model
from ml.plots.lumping import lumped
from ml.plots.palette import BLUE, SWATCH, VERMILION, Style, tint
from ml.plots.picture import BODY_WIDTH, Body, picture
from ml.plots.svg import INK, MUTED, RULE, WHITE, group, pixels, tag, text, told_apart, tooltip, width_of
from ml.plots.wording import class_names, figure, percent

_MOST_CLASSES = 26
# Of more classes than that, so many keep their names.
_NAMED_CLASSES = 19
_LONGEST_NAME = 110


def confusion_plot(model: Model, metrics: Metrics, subtitle: str) -> str:
    counts, names = np.array(metrics["confusion_matrix"]), list(class_names(model.classes))
    notes = [f"Accuracy {metrics['accuracy']:.1%}. Darker cells hold more of their row."]
    if len(names) > _MOST_CLASSES:
        counts, names = _merge_the_least_confused(counts, names)
        notes.append(
            f"The {_NAMED_CLASSES} classes with the most errors are shown by name. "
            "The last cell also holds errors among the others."
        )
    label_room = min(max(map(width_of, names)), _LONGEST_NAME)
    left = round(label_room) + 32
    width = min((BODY_WIDTH - left) / len(names), 170)
    height = min(width, max(280 / len(names), 18))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    cells = [
        _cell(row, column, width, height, counts[row, column], shares[row, column], names)
        for row, column in np.argwhere((counts > 0) | (len(names) <= 6)).tolist()
    ]
    if width_of(figure(counts.max(), 3)) > width - 2:
        notes.append("Counts that are too long for their cell are left out.")
    across, down = width * len(names), height * len(names)
    upright = max(map(width_of, names)) > width - 3 and width < 70
    beside, below = told_apart(names, label_room), told_apart(names, _LONGEST_NAME if upright else width - 3)
    bottom = down + (label_room + 24 if upright else 36)
    markup = group(
        left,
        0,
        *cells,
        tag("rect", width=across, height=down, fill="none", stroke=RULE),
        tag(
            "g",
            *(text(-8, (at + 0.5) * height, beside[at], anchor="end", full=name) for at, name in enumerate(names)),
            *(_heading((at + 0.5) * width, down, below[at], name, upright) for at, name in enumerate(names)),
            fill=MUTED,
        ),
        text(across / 2, bottom, "Predicted", anchor="middle", size=13),
        text(-down / 2, 7 - left, "Actual", anchor="middle", size=13, transform="rotate(-90)"),
    )
    legend = [(Style(BLUE, SWATCH), "Right"), (Style(VERMILION, SWATCH), "Wrong")]
    return picture(
        f"Confusion matrix for {model.target}", subtitle, Body(markup, bottom + 6, left + across), legend, notes
    )


def _cell(row: int, column: int, width: float, height: float, count: float, share: float, names: list[str]) -> str:
    is_right = row == column
    # The root keeps a few errors visible. Vermilion stops where dark text can still be read on it.
    strength = share if is_right else 0.7 * share**0.5
    ink = WHITE if is_right and strength > 0.78 else INK
    left, top = column * width, row * height
    x, y, shown = left + width / 2, top + height / 2, figure(count, 3)
    parts = [
        tooltip(f"Actual {names[row]}, predicted {names[column]}: {figure(count, 6)}"),
        tag("rect", x=left, y=top, width=width, height=height, fill=tint(BLUE if is_right else VERMILION, strength)),
    ]
    has_room_for_share = height >= 44 and width_of(shown, 16, bold=True) <= width - 4
    if has_room_for_share:
        parts.append(text(x, y - 8, shown, anchor="middle", size=16, bold=True, fill=ink, stroke="none"))
        parts.append(text(x, y + 11, percent(share), anchor="middle", fill=ink, stroke="none"))
    elif width_of(shown) <= width - 2:
        parts.append(text(x, y, shown, anchor="middle", fill=ink, stroke="none"))
    return tag("g", *parts, stroke=WHITE, class_="cell")


def _heading(x: float, top: float, short: str, name: str, upright: bool) -> str:
    if upright:
        return text(x, top + 8, short, anchor="end", full=name, transform=f"rotate(-90 {pixels(x)} {pixels(top + 8)})")
    return text(x, top + 15, short, anchor="middle", full=name)


def _merge_the_least_confused(counts: Floats, names: list[str]) -> tuple[Floats, list[str]]:
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * np.diag(counts)
    places, shown = lumped(names, errors, _NAMED_CLASSES)
    merged = np.zeros((len(shown), len(shown)))
    np.add.at(merged, np.ix_(places, places), counts)
    return merged, shown
