import numpy as np
import pytest
from scipy.special import expit, softmax

from ml.models import links

SCORES = np.random.default_rng(0).normal(size=(40, 4)) * np.logspace(-2, 2.2, 40)[:, None]


@pytest.mark.parametrize(
    ("link", "scores", "expected"),
    [
        (links.IDENTITY, SCORES[:, :2], SCORES[:, :2]),
        (links.LOGIT, SCORES[:, :1], expit(SCORES[:, :1] * [-1, 1])),
        (links.SOFTMAX, SCORES[:, :2], softmax(SCORES[:, :2], axis=1)),
        (links.SOFTMAX, SCORES, softmax(SCORES, axis=1)),
        (links.ONE_VS_REST, SCORES, expit(SCORES) / expit(SCORES).sum(axis=1, keepdims=True)),
    ],
)
def test_links_agree_with_scipy_even_in_the_tails(link, scores, expected):
    np.testing.assert_allclose(links.outputs_of(link, scores), expected, rtol=1e-12)
