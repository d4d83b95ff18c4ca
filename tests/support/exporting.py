"""A model's exports, as its kind makes them."""


def exported(model, format, **options):
    export = model.kind.exports[format]
    return export.make(model, None, export.options(**options))


def to_sql(model, dialect, table):
    return exported(model, "sql", dialect=dialect, table=table)


def to_onnx(model):
    return exported(model, "onnx")


def to_rules(model, index=None):
    return exported(model, "rules", index=index)


def to_dot(model, index=None):
    return exported(model, "dot", index=index)
