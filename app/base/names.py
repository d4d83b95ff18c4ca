"""What models, aliases and versions may be called."""

MODEL_NAME = r"^\w[\w.-]{0,127}$"
ALIAS_NAME = r"^[A-Za-z][A-Za-z0-9_.-]{0,63}$"
VERSION_REF = r"^([0-9]{1,9}|[A-Za-z][A-Za-z0-9_.-]{0,63})$"
PREDICTION_ID = r"^[0-9a-f]{24}$"
# PostgreSQL's text cannot hold one.
WITHOUT_NUL = r"^[^\x00]*$"

# What to say in place of a pattern that was not matched.
PATTERN_HINTS = {
    WITHOUT_NUL: "take out the NUL character",
    PREDICTION_ID: "use the id in a prediction's answer, which is 24 hexadecimal digits",
    MODEL_NAME: "use up to 128 letters, digits, underscores, dots and hyphens, and start with none of the last two",
    ALIAS_NAME: "use up to 64 ASCII letters, digits, underscores, dots and hyphens, and start with a letter",
    VERSION_REF: "use a version's number, an alias or latest",
}
