"""The model file in the OpenAPI example: a tree with one split."""

MODEL_FILE = {
    "format_version": 2,
    "target": "好瓜",
    "classes": ["否", "是"],
    "tie_order": [1, 0],
    "features": [
        {
            "name": "含糖率",
            "type": "numeric",
            "levels": [],
            "had_missing": False,
            "missing_markers": [],
        }
    ],
    "kind": "trees",
    "fitted": {
        "smoothing": 0,
        "means": [0.213],
        "trees": [
            {
                "feature": [0, -1, -1],
                "threshold": [0.126, 0, 0],
                "children": [2, 0, 0],
                "missing_branch": [1, 0, 0],
                "other_branch": [0, 0, 0],
                "entries": [0, 0, 0],
                "totals": [9, 8, 5, 0, 4, 8],
                "entry_key": [],
                "entry_value": [],
            }
        ],
    },
    "origin": {"algorithm": "cart", "params": {"max_depth": 1}},
}
