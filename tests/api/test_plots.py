"""The plots that read stored rows. tests/plots checks what the pictures show."""

from xml.etree import ElementTree

from tests.support.data import mixed


def test_plots_draw_the_stored_rows(api, name):
    dataset = api.train(name, mixed())["dataset"]
    for path in (f"/v1/models/{name}/versions/1/plots/boundary.svg", f"/v1/datasets/{dataset}/plots/scatter.svg"):
        assert "300 rows" in "".join(ElementTree.fromstring(api.get(path).text).itertext())
