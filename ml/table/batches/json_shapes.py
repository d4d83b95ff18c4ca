"""Telling a JSON batch from the other tables that JSON can hold, such as JSON Lines and what pandas writes."""

import re

from ml.base.messages import ROWS_NAMED, InputError

starts_as_batch = re.compile(rb'\{\s*"(rows|columns|data)"\s*:\s*\[').match
_starts_as_table = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*[\[{]|\{\s*")').match
_starts_with_schema = re.compile(rb'\s*\{\s*"schema"').match
_holds_batch = re.compile(rb'"(rows|data)"\s*:\s*\[\s*[\[{]').search


def may_be_another_table(body: bytes, fault: InputError) -> bool:
    """`fault` is why it is no batch. A batch with a field too many stays a fault, since that field would be ignored."""
    if fault.code not in ("invalid_request", "malformed_json") or starts_as_batch(body):
        return False
    return bool(_starts_as_table(body) and (_starts_with_schema(body) or not _holds_batch(body)))


def more_telling(as_batch: InputError, as_table: InputError, features: int) -> InputError:
    """Of the faults of a body that is neither."""
    has_no_feature = as_table.code == "missing_feature" and len(as_table.faults) == min(features, ROWS_NAMED)
    is_no_table = as_table.code == "malformed_file" and (as_batch.code == "malformed_json" or not as_table.faults)
    return as_batch if has_no_feature or is_no_table else as_table
