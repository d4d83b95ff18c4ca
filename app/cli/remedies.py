"""The server's faults and warnings, with their remedies as the commands' flags."""

import shlex
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from app.cli.options import READ_OPTIONS

if TYPE_CHECKING:
    from melonserve_client.shapes import Remedy

_MOST_CHOICES = 8
_SAME_NAME = (
    *READ_OPTIONS,
    *("algorithm", "features", "ignore", "task", "weight", "positive_class", "class_weight"),
    *("calibration", "threshold", "keep", "force", "expected_revision", "metric", "metrics", "format"),
    *("id_column", "target"),
)
_FLAG_OF_OPTION = {option: f"--{option.replace('_', '-')}" for option in _SAME_NAME} | {
    "validation_dataset": "--validation",
    "logging.retention_days": "--retention-days",
    "evaluation.method": "--evaluation",
    "evaluation.folds": "--folds",
    "evaluation.group_by": "--group-by",
    "evaluation.order_by": "--order-by",
}
_SWITCHES = ("header", "force")

# In these sentences, {} stands for the flags with their values.
_SENTENCE_OF_CODE = {
    "model_not_found": "Train it first, or wait for its job; `melonserve models` lists the models.",
    "logging_off": "Turn it on with `melonserve log MODEL --on`.",
    "prediction_not_found": "Turn it on with `melonserve log MODEL --on`.",
    "no_id_column": "Name their column with `melonserve log MODEL --id-column COLUMN`.",
    "outcomes_expire": "If yours take longer, raise {}.",
    "retention_deletes_entries": "If you mean it, add {}.",
    "unknown_column": "Name the right one with {}.",
    "key_not_found": "`melonserve keys list` shows their ids.",
    "nothing_to_roll_back": "Promote the version that you want.",
    "breaking_change": "Once they are ready, add {}.",
    "alias_moved": "If you knew that, add {}.",
    "duplicate_column": "Take it out of {}, or rename it in the file.",
    "unseen_category": "Use one that it knows, or drop --strict.",
    "unexpected_missing": "Fill it in, or drop --strict.",
    "out_of_range": "Check it and its unit, or drop --strict.",
    "other_sheets": "For another, add {}.",
    "title_rows": "If the first row is the header, add {}.",
    "no_header": "If it is a header, add {}.",
    "numeric_header": "If that row is data, add {}.",
    "header_like_data": "If the first row is data, add {}.",
    "repeated_header": "Delete it, or add {}.",
    "totals_row": "If it is data, add {}.",
    "maybe_totals": "If it is one, delete it, or for the last row add {}.",
    "text_among_numbers": "Mend the cell, or add {}.",
    "mixed_column": "If that means missing, add {}.",
    "read_as_codes": "For numbers, add {}.",
    "constant_column": "If those digits matter, add {}.",
    "wild_cell": "Mend the cell, or if it means missing, add {}.",
    "wild_target": "Mend the cell, or if it means missing, add {}.",
    "maybe_codes": "If they are different codes, add {}.",
    "labelled_numbers": "If that means missing, or for the labels, add {}.",
    "encoding_guessed": "If that is garbled, save it as UTF-8, or name its encoding with {}.",
    "json_orient": "If they label rows, add {}.",
    "short_years": "Otherwise add {}.",
    "id_column": "To use it, name it in --features.",
    "text_unused": "To use it, name it in --features.",
    "grouped_by_entity": "If new rows will have the same values of it, add {}.",
    "ordered_by_time": "If new rows will be from the same period, add {}.",
    "invalid_target": "Predict a number of days, or add {}.",
    "task_chosen": "For the other task, add {}.",
    "target_leak": "If it is known only after the outcome, or is made from it, add {}.",
    "single_class_predicted": "To single out the likeliest rows, add {}.",
    "scores_disagree": "For the ranking alone, add {}.",
    "no_better_than_baseline": "It does rank the rows, so try {}.",
}
# For any other code. One as broad as `malformed_file` does not say which option settles it.
_SENTENCE_OF_OPTION = {
    "encoding": "Save the file as UTF-8, or name its encoding with {}.",
    "delimiter": "If another character separates the cells, name it with {}.",
    "last_row": "If notes begin there, add {}.",
}


def worded(code: str, message: str, advised: Mapping[str, Any]) -> str:
    """The `cause` in `advised`, and its `remedies` as flags. Where the commands have no words, the server's message."""
    if "cause" not in advised or _are_mixed(advised["remedies"]):
        return message
    remedies = [remedy for remedy in advised["remedies"] if _flag(remedy["option"])]
    sentence = _SENTENCE_OF_CODE.get(code) or _sentence_for(remedies)
    if sentence is None or ("{}" in sentence and not remedies):
        return message
    return f"{advised['cause']} {sentence.format(_choices(remedies))}"


def _are_mixed(remedies: Sequence["Remedy"]) -> bool:
    """Remedies with and without a value may be meant together, which a list of choices would not say."""
    return len({remedy["value"] is None for remedy in remedies}) > 1


def _sentence_for(remedies: Sequence["Remedy"]) -> str | None:
    if len(remedies) == 1 and (sentence := _SENTENCE_OF_OPTION.get(remedies[0]["option"])):
        return sentence
    # Without a value, only the server's words say which way to go.
    return "Use {}." if all(remedy["value"] is not None for remedy in remedies) else None


def _flag(option: str) -> str | None:
    return "--param" if option.startswith("params.") else _FLAG_OF_OPTION.get(option)


def _choices(remedies: Sequence["Remedy"]) -> str:
    typed = " or ".join(map(_typed, remedies[:_MOST_CHOICES]))
    return f"{typed} or the like" if remedies[_MOST_CHOICES:] else typed


def _typed(remedy: "Remedy") -> str:
    """As it would be pasted into a shell."""
    option, value = remedy["option"], remedy["value"]
    flag = str(_flag(option))
    if option in _SWITCHES:
        return flag if value else f"--no-{option}"
    if value is None:
        return flag
    written = str(value).lower() if isinstance(value, bool) else str(value)
    if flag == "--param":
        written = f"{option.removeprefix('params.')}={written}"
    return f"{flag} {shlex.quote(written)}"
