"""Runs each tutorial's `sh` blocks in one shell. A `text` block quotes the output of the one before it."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.data import ROOT
from tests.support.server import KEY, clean_environment

MARK = "=== next block ==="


@pytest.mark.parametrize("tutorial", ["watermelon", "business", "lending"])
def test_a_tutorial_prints_what_it_says(url, tmp_path, tutorial):
    page = (ROOT / f"docs/tutorial-{tutorial}.md").read_text()
    steps = re.findall(r"```sh\n(.*?)```(?:\s*```text\n(.*?)```)?", page, re.DOTALL)
    assert sum(bool(quoted) for _, quoted in steps) == page.count("```text") > 3
    environment = clean_environment(url=url, admin_key=KEY)
    environment |= {"TMPDIR": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = f"echo '{MARK}'\n".join(commands for commands, _ in steps)
    done = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    for (_, quoted), printed in zip(steps, done.stdout.split(MARK), strict=True):
        lines = (" ".join(line.split()) for line in printed.splitlines())
        for wanted in filter(None, (" ".join(line.split()) for line in quoted.splitlines())):
            # Quoted lines come in order, and may be cut short.
            pattern = re.escape(wanted).replace("…", ".*")
            assert any(re.match(pattern, line) for line in lines), f"{wanted}\nis not in\n{printed}"
    pictures = {file.name: ElementTree.parse(file).getroot().tag for file in tmp_path.glob("*/*.svg")}
    assert pictures == dict.fromkeys(re.findall(r"-o (\S+\.svg)", page), "{http://www.w3.org/2000/svg}svg")
