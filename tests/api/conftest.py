import pytest


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def api(request):
    """Every test here runs on both databases."""
    return request.getfixturevalue(f"on_{request.param}")
