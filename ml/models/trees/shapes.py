"""The fields of trees in a file, with their types and ranges."""

from pydantic import Field

from ml.export.file.shapes import Count, Large, Many, Place, Shape


class StoredTree(Shape):
    feature: Many[Place]
    threshold: Many[float]
    children: Many[Count]
    missing_branch: Many[Place]
    other_branch: Many[Count]
    entries: Many[Count]
    totals: Many[Large]
    entry_key: Many[Count]
    entry_value: Many[float]
    candidates: Many[Count] = Field([])
    candidate_feature: Many[Place] = Field([])
    candidate_branches: Many[Count] = Field([])
    candidate_threshold: Many[float] = Field([])
    candidate_score: Many[Large] = Field([])
    candidate_gain: Many[Large] = Field([])
    candidate_intrinsic_value: Many[Large] = Field([])
    candidate_gini_index: Many[Large] = Field([])


class StoredTrees(Shape):
    smoothing: float = Field(ge=0, le=1e15)
    means: Many[float]
    trees: Many[StoredTree] = Field(min_length=1, max_length=10_000)
