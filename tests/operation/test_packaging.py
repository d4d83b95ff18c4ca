"""The project, installed away from the checkout."""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest
from numba.core.registry import CPUDispatcher

from tests.support.data import ROOT, watermelon
from tests.support.programs import run, uv
from tests.support.server import Server, require

SOURCES = ["app", "ml", "alembic", "client", "pyproject.toml", "README.md", "LICENSE", ".gitignore"]


def as_wheel(source):
    # By way of the source distribution, so that is tested too.
    uv("build", "--python", sys.executable, source)
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    require("git")
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "--no-gpg-sign",
        "-m",
        "all",
        cwd=source,
    )
    return f"melonserve @ git+{source.as_uri()}"


@pytest.fixture(scope="module")
def kernel_cache(tmp_path_factory):
    """A copy of the kernels that are already compiled, which do not depend on where the project is."""
    folder = tmp_path_factory.mktemp("kernels")
    modules = (import_module(found.name) for found in walk_packages([str(ROOT / "ml")], "ml."))
    kernels = [value for module in modules for value in vars(module).values() if isinstance(value, CPUDispatcher)]
    places = {Path(one.py_func.__code__.co_filename).parent.name: one._cache.cache_path for one in kernels}
    for package, compiled in places.items():
        shutil.copytree(compiled, folder / package)
    return folder


def installed_files(folder):
    return {path.relative_to(folder) for package in ("app", "ml") for path in (folder / package).rglob("*.*")}


def check_that_the_client_comes_and_goes(environment, source):
    """Neither package has a file of the other, and neither is looked for by its name."""
    packages = next(environment.glob("lib/*/site-packages"))

    def client_found_in():
        script = "import melonserve_client; print(melonserve_client.__file__)"
        return Path(run(environment / "bin/python", "-IB", "-c", script).strip()).parents[1]

    assert "Requires-Dist: melonserve" not in next(packages.glob("melonserve-*/METADATA")).read_text()
    assert not (packages / "melonserve_client").exists()
    servers = installed_files(packages)
    uv("pip", "install", "--python", environment, source / "client")
    assert client_found_in() == packages
    uv("pip", "uninstall", "--python", environment, "melonserve-client")
    assert client_found_in() == packages / "app/_bundled"
    assert installed_files(packages) == servers


def test_an_installed_copy_migrates_trains_and_predicts(tmp_path, monkeypatch, kernel_cache):
    source, environment, home = tmp_path / "source", tmp_path / "environment", tmp_path / "home"
    source.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, "--constraint", ROOT / "constraints.txt", as_wheel(source))
    uv("pip", "install", "--python", environment, "--no-deps", "--target", tmp_path / "from-git", as_git_url(source))
    assert installed_files(tmp_path / "from-git") == installed_files(next(environment.glob("lib/*/site-packages")))
    check_that_the_client_comes_and_goes(environment, source)
    shutil.rmtree(source)
    # A user's own package of the same name must not be picked up.
    (home / "app").mkdir(parents=True)
    (home / "app/__init__.py").write_text("raise SystemExit('not ours')")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(kernel_cache))
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # Nor may kernels that were cut short stop the start.
    damaged = [*kernel_cache.glob("models/decision._vote-*.nbi"), *kernel_cache.glob("features/gaps.has_gaps-*.nbc")]
    for path in damaged:
        os.truncate(path, 10)

    with Server(home, str(environment / "bin/melonserve")).start() as server:
        for algorithm in ("logistic", "cart", "boosted"):
            server.api.train(algorithm, watermelon("3.0a"), target="好瓜", algorithm=algorithm)
            assert server.api.predict(algorithm, [{"密度": 0.697, "含糖率": 0.46}])["classes"] == ["否", "是"]
        assert server.events("migrated")
        assert server.api.fetch("/openapi.json")["paths"]
        for path in ("/ui", "/ui/static/model/try.js", "/v1/models/cart/versions/1/export?format=onnx"):
            assert server.api.get(path).status_code == 200
    assert {path.suffix for path in damaged if path.stat().st_size > 10} == {".nbi", ".nbc"}


def test_kernels_run_where_their_cache_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file/cache"))
    script = "import numpy, ml.models.decision as d; print(d.most_probable(numpy.array([[0.2, 0.8]]), numpy.arange(2)))"
    assert run(sys.executable, "-c", script, cwd=ROOT) == "[1]\n"


COLD_KERNELS = """
import gc, numba, ml.warmup, app.worker.execute
ml.warmup.warm_prediction()
ml.warmup.warm_training()
ml.warmup.warm_the_rest()
kernels = [found for found in gc.get_objects() if isinstance(found, numba.core.registry.CPUDispatcher)]
ours = [kernel for kernel in kernels if kernel.__module__.startswith("ml.") and kernel.targetoptions.get("nogil")]
print(len(ours) > 10, [kernel.__name__ for kernel in ours if not kernel.signatures])
"""


def test_the_warm_up_that_the_image_runs_compiles_every_kernel():
    assert run(sys.executable, "-c", COLD_KERNELS, cwd=ROOT) == "True []\n"
