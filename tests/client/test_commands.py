"""The commands, against a real server."""

import csv
import io
import json
import os
import pty
import re
import shlex
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from app.cli.document_text import show_document
from app.cli.main import cli
from app.cli.remedies import worded
from app.cli.remote import find_key
from melonserve_client import transport
from tests.support.data import ROOT, TWO_BY_TWO, mixed, to_csv
from tests.support.server import COMMAND, KEY

QUICK = "--target y --evaluation none"


@pytest.fixture
def run(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in [name for name in os.environ if name.startswith("MELONSERVE_")]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("MELONSERVE_URL", url)
    monkeypatch.setenv("COLUMNS", "400")
    monkeypatch.setenv("MELONSERVE_ADMIN_KEY", KEY)

    def command(line, code=0):
        done = CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False)
        assert done.exit_code == code, done.output
        return done

    return command


def write(name, table):
    Path(name).write_bytes(to_csv(table))


def on_terminal(line):
    ours, theirs = pty.openpty()
    with subprocess.Popen([COMMAND, *shlex.split(line)], stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def test_train_names_the_model_after_the_file_and_prints_it(run, name):
    write(f"{name} (1).csv", TWO_BY_TWO)
    done = run(f"train '{name} (1).csv' --target y --algorithm logistic --param l2=0")
    assert done.stdout.startswith(f"{name}-1, version 1 (production): logistic")
    assert re.search(r"^x +2\.197 +1\.099 +9 +3\.271 +24\.76 +2\.091e-05$", done.stdout, re.MULTILINE)
    assert "Training" in done.stderr
    assert f"{name}-1" in run("models").stdout
    assert json.loads(run(f"show {name}-1 --json --all").stdout)["coefficients"]["terms"][1]["term"] == "x"


def test_curves_and_cards_are_printed_drawn_and_saved(run, name):
    write("people.csv", mixed(600))
    shown = run(f"train people.csv {QUICK} --model {name} --algorithm additive").stdout
    assert re.search(r"^age +[▁-█]{16} ", shown, re.MULTILINE)
    assert "Effect of colour" in run(f"plot {name} shape --feature colour").stdout
    card = run(f"train people.csv {QUICK} --model {name}-card --algorithm scorecard").stdout
    run(f"export {name}-card -o card.csv")
    for row in csv.DictReader(io.StringIO(Path("card.csv").read_text("utf-8-sig"))):
        assert re.search(rf"{re.escape(row['bin'])} +{row['points']} ", card)


def test_reasons_and_intervals_are_the_same_in_a_file_a_job_and_the_client(run, client, name):
    table = {**mixed(), "id": list(range(300))}
    write("people.csv", table)
    run(f"train people.csv --target age --model {name} --algorithm linear")
    expected = client.predict(name, table, reasons=2, interval=0.8, piece_bytes=5000).to_columns()
    for keep in ("", "--keep id"):
        rows = list(
            csv.DictReader(io.StringIO(run(f"predict {name} people.csv --reasons 2 --interval 0.8 {keep}").stdout))
        )
        assert [float(row["interval_high"]) for row in rows] == expected["interval_high"]
        assert [row["reason_2"] or None for row in rows] == expected["reason_2"]
    assert expected["reason_1"][0] in on_terminal(f"predict {name} people.csv --reasons 2 --interval 0.8")


def test_a_remedy_is_named_as_options_that_work(run, name):
    sizes = [str(n * 1.5) for n in range(59)]
    write("rows.csv", {"day": ["03/04/2024", "04/05/2024"] * 30, "the size": [*sizes, "not known"], "y": [0, 1] * 30})
    line = f"train rows.csv --model {name} --algorithm cart {QUICK}"
    for _ in range(2):
        line += " " + re.search(r"--date-order dmy|--missing '[^']+'", run(line, code=1).stderr)[0]
    assert json.loads(run(f"{line} --json").stdout)["version"] == 1
    # These two faults share a code.
    for content, remedy in [
        (b"x,y\n\xe9,1\n", "its encoding with --encoding."),
        (b"x,y\n1,2\n1,2,3\n", "--delimiter."),
    ]:
        Path("bad.csv").write_bytes(content)
        assert remedy in run("train bad.csv --target y --encoding utf-8", code=1).stderr


@pytest.mark.parametrize(
    ("option", "values", "shown"),
    [
        ("header", [False], "Cause. Use --no-header."),
        ("sheet", ["Q1 '24", "{0}"], """Cause. Use --sheet 'Q1 '"'"'24' or --sheet '{0}'."""),
        ("evaluation.method", ["kfold"], "Cause. Use --evaluation kfold."),
        ("params.l2", [0.5], "Cause. Use --param l2=0.5."),
        ("params.l2", [None], "The server's words."),
        ("positive_class", [False, True], "Cause. Use --positive-class false or --positive-class true."),
        ("limit", [10], "The server's words."),
    ],
)
def test_a_new_code_is_worded_by_its_remedies_if_they_are_flags(option, values, shown):
    advised = {"cause": "Cause.", "remedies": [{"option": option, "value": value} for value in values]}
    assert worded("new_code", "The server's words.", advised) == shown


def test_algorithms_are_the_servers(run, api):
    offered = api.fetch("/v1/algorithms")["items"]
    assert json.loads(run("algorithms --json").stdout) == offered
    assert [row.split()[0] for row in run("algorithms").stdout.splitlines()[1:-1]] == [each["name"] for each in offered]
    for each in offered:
        printed = run(f"algorithms {each['name']}").stdout
        assert re.findall(r"^(\w+): ", printed, re.MULTILINE) == [each["name"], *each["params"]["properties"]]
    assert "trees: a whole number from 1 up to 10000; 100 by default" in run("algorithms forest").stdout
    assert "logistic" in run("algorithms absent", code=2).stderr


def test_a_view_without_a_layout_is_printed_by_its_shape(capsys):
    rules = [{"if": "a\x1b", "then": 0.25}, {"if": "b", "else": [1, 2]}]
    assert not show_document({"base": 1.5, "none": [], "parts": [{"rules": rules}]}, whole=False)
    assert capsys.readouterr().out.splitlines() == [
        "base: 1.5",
        "none: –",
        "parts:",
        "  0:",
        "    rules:",
        "      if     then  else",
        r"      a\x1b  0.25     –",
        "      b         –  1, 2",
    ]
    large = {"tables": [{"bins": [{"at": at} for at in range(100)]}] * 50}
    for whole, lines in [(False, 80), (True, 1 + 50 * 103)]:
        assert show_document(large, whole) != whole
        assert len(capsys.readouterr().out.splitlines()) == lines


def test_working_prints_the_books_gains_and_close_predictions_differ(run, name):
    book = "--algorithm id3 --param pruning=none --evaluation none"
    run(f"train {ROOT}/app/demo/data/watermelon_2.0.csv --target 好瓜 {book} --model {name}")
    gains = re.findall(r"^(\w\w) +(0\.\d+)", run(f"working {name} --node 0").stdout, re.MULTILINE)
    assert [(feature, round(float(gain), 3)) for feature, gain in gains[:2]] == [("纹理", 0.381), ("脐部", 0.289)]
    assert "#2: 纹理 = 清晰" in run(f"working {name}").stdout
    run(f"working {name} --node 99", 2)

    write("pressure.csv", {"x": [0, 1] * 20, "y": [1012.12, 1012.34] * 20})
    printed = run(f"train pressure.csv {QUICK} --task regression --algorithm cart --model {name}").stdout
    assert re.findall(r"→ (\S+)", printed) == ["1012.12", "1012.34"]


def test_a_large_model_is_printed_in_part(run, name):
    write("deep.csv", {"x": range(1100), "y": [0, 1] * 550})
    done = run(f"train deep.csv --model {name} --algorithm cart --features x --param pruning=none {QUICK}")
    assert len(done.stdout.splitlines()) < 80
    assert run(f"show {name} --all").stdout.count("→") == 1100
    write("wide.csv", {"a,b": [f"level {n % 200}" for n in range(1000)], "y": [0, 1] * 500})
    for algorithm, sign in [("id3", "188 more branches"), ("logistic", "of 200 terms"), ("forest", "Importance")]:
        printed = run(f"train wide.csv --model {name} --algorithm {algorithm} --features a,b {QUICK}").stdout
        assert sign in printed
        assert len(printed.splitlines()) < 80


def test_users_text_stays_text(run, name):
    column, labels = "[/bold]:smile:", ["\x1b]0;title\x07[red]", "\x9b2J=1"]
    write("odd.csv", {column: ["a\x1b[2J", "b\nc"] * 10, "y": labels * 10})
    printed = [run(f"train odd.csv --model {name} --algorithm {kind} {QUICK}").stdout for kind in ("id3", "logistic")]
    printed += [on_terminal(f"predict {name} odd.csv --explain")]
    for text in printed:
        assert column in text
        assert r"\x1b]0;title\x07[red]" in text
        assert not re.search("\x07|\x9b|\x1b\\[2J", text)
    as_json = run(f"predict {name} odd.csv --json").stdout
    assert as_json.strip().isprintable()
    assert json.loads(as_json)["predictions"] == labels * 10
    assert [
        row["prediction"] for row in csv.DictReader(io.StringIO(run(f"predict {name} odd.csv").stdout))
    ] == labels * 10


def test_if_better_promotes_only_a_winner(run, api, name):
    write("old.csv", mixed(600))
    write("new.csv", mixed(600, seed=1))
    for features in ("size", "age,income,colour,size", "size"):
        run(f"train old.csv --model {name} --algorithm logistic --features {features} {QUICK}")
    assert "Not promoted" in run(f"promote {name} --if-better new.csv --force", code=3).stdout
    assert "--force" in run(f"promote {name} 2 --if-better new.csv", code=1).stderr
    moved = json.loads(run(f"promote {name} 2 --if-better new.csv --force --json").stdout)
    assert (moved["promoted"], moved["version"], moved["comparison"]["winner"]) == (True, 2, 2)
    assert not json.loads(run(f"promote {name} 2 --if-better new.csv --json", code=3).stdout)["promoted"]
    run(f"promote {name} 3 --shadow")
    assert "version 3 is its shadow. Its revision is 3." in run(f"models {name}").stdout
    run(f"rollback {name} --expected-version 1", code=1)
    assert api.fetch(f"/v1/models/{name}/aliases/production")["shadow"] == 3
    run(f"rollback {name} --expected-revision 3")
    run(f"promote {name} 3 --expected-revision 3 --force", code=1)
    assert "--expected-revision 4" in run(f"rollback {name} --expected-version 2", code=1).stderr


def test_an_export_comes_back_with_the_same_answers(run, name, versions):
    versions(1)
    write("rows.csv", mixed())
    run(f"export {name} -o model.json")
    assert "imported" in run(f"import {name}-copy model.json").stdout
    assert run(f"predict {name}-copy rows.csv").stdout == run(f"predict {name} rows.csv").stdout
    run(f"export {name} -o model.sql --table customers")
    assert '"customers"' in Path("model.sql").read_text()
    version = json.loads(run(f"show {name} --json").stdout)
    offers = [f"Plots: {', '.join(version['plots'])}", f"Exports: {', '.join(version['exports'])}"]
    assert run(f"show {name}").stdout.splitlines()[-2:] == offers
    run(f"drift {name} rows.csv")
    run(f"drift {name}", code=1)


def test_failures_have_a_message_and_a_code_and_spare_the_output(run, name, versions, monkeypatch):
    versions(1)
    write("bad.csv", mixed(2) | {"age": ["x", "y"]})
    Path("out.csv").write_text("old")
    first, second = run(f"predict {name} bad.csv -o out.csv", code=1).stderr.splitlines()
    assert first.startswith("melonserve: In row 0, column 'age': ")
    assert "errors" not in first
    assert second.startswith("  Also in row 1, column 'age'")
    assert "Promote the version" in run(f"rollback {name}", code=1).stderr
    assert json.loads(run(f"show {name}-absent --json", code=1).stdout)["error"]["status"] == 404
    for wrong in ("absent.csv", "bad.csv -o absent/out.csv", "bad.csv -o bad.csv", "bad.csv --url nonsense"):
        run(f"predict {name} {wrong}", code=2)
    monkeypatch.setattr(transport, "_FIRST_PAUSE", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run(f"export {name} -o out.csv --url http://127.0.0.1:{deaf.getsockname()[1]}", code=4)
    assert "melonserve serve" in done.stderr
    assert sorted(file.name for file in Path().iterdir()) == ["bad.csv", "out.csv"]
    assert Path("out.csv").read_text() == "old"


def test_keys_are_made_found_and_revoked(run, name, monkeypatch):
    secret = run(f"keys create {name}").stdout.strip()
    (key_id,) = [key["id"] for key in json.loads(run("keys list --json").stdout) if key["name"] == name]
    monkeypatch.setenv("MELONSERVE_API_KEY", secret)
    run("models")
    run("keys list", code=1)
    monkeypatch.delenv("MELONSERVE_API_KEY")
    monkeypatch.delenv("MELONSERVE_ADMIN_KEY")
    assert "MELONSERVE_API_KEY" in run("models", code=1).stderr
    Path("melonserve-data").mkdir()
    Path("melonserve-data/admin.key").write_text(f"{KEY}\n")
    run(f"keys revoke {key_id}")
    assert key_id not in run("keys list").stdout


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:8000", "[::1]"])
@pytest.mark.parametrize("elsewhere", ["example.test", "127.0.0.1.example.test", "localhost@example.test"])
def test_the_admin_key_is_only_for_this_machine(run, host, elsewhere):
    Path("melonserve-data").mkdir()
    Path("melonserve-data/admin.key").write_text(KEY)
    keys = [find_key(transport.is_loopback(transport.server_url(f"http://{at}")))[0] for at in (host, elsewhere)]
    assert keys == [KEY, None]


def test_a_small_sample_is_not_shown_as_none(run, name):
    write("rows.csv", mixed(60))
    run(f"train rows.csv --model {name} --algorithm logistic {QUICK}")
    assert "keeps 0.1% of requests" in run(f"log {name} --sample 0.001").stdout
