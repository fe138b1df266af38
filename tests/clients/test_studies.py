"""`beamgap sweep` and `beamgap score`, and what all three commands do with a file of inputs."""

import json
import signal
import subprocess

import pytest

from beamgap_schemas import ScoreRequest, SweepRequest
from tests.clients.helpers import (
    BEAMGAP,
    ENV,
    answers,
    beamgap,
    decode,
    json_lines,
    score,
    scripted,
    sheet,
    sweep,
    words,
)
from tests.support.server import ROOT, wait_until

TRAPS = {
    "prefixes": {
        "": {"hard": 0.5, "easy": 0.5},
        "hard": {"a": 0.6, "b": 0.4},
        "hard a": {"x": 0.5, "y": 0.5},
        "hard b": {"x": 1},
        "easy": {"a": 1},
        "easy a": {"x": 0.9, "y": 0.1},
    }
}
TABLE = ["--table", json.dumps(TRAPS)]
SLOW = "slow=tests.clients.toys:slow"


@pytest.fixture
def file(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_one_input_gives_the_apis_reply(where, server):
    [swept] = answers(sweep("-m", "cat-sat", "-k", 1, 3, "--json", *where))
    assert swept == server.http.post("/v1/sweep", json={"model": "cat-sat", "beam_widths": [1, 3]}).json()
    [scored] = answers(score("-m", "cat-sat", "--sequences", "mat", "--json", *where))
    assert scored == server.http.post("/v1/score", json={"model": "cat-sat", "sequences": ["mat"]}).json()


@pytest.mark.parametrize(("command", "schema"), [("sweep", SweepRequest), ("score", ScoreRequest)])
def test_help_has_a_flag_for_each_field(command, schema):
    shown = beamgap(command, "--help").stdout
    assert [name for name in schema.model_fields if f"--{name.replace('_', '-')}" not in shown] == []


def test_a_sweep_ends_with_a_row_for_each_width(file, tmp_path, where):
    inputs = file("in.csv", "id,prompt,reference\nh,hard,b x\nbad,nope,\ne,easy,a y\n")
    done = sweep(inputs, *TABLE, "--beam-widths", 1, 2, "--out", tmp_path / "out.csv", *where)
    assert words(done.stdout)[:13] == [
        "3 requests, 1 failed. Length penalty 0.",
        "",
        "width missed found undecided mean gap mean length",
        "1 1 1 0 0.144 2.0",
        "2 0 2 0 0.000 2.0",
        "optimum 2.0",
        "",
        "The optimum is proven for 2 of 2 inputs.",
        "",
        "width correct search error model error",
        "1 0 1 1",
        "2 1 0 1",
        "",
    ]
    assert done.returncode == 1
    assert done.stderr.startswith("beamgap: line 3: /prompt: ")

    rows = sheet(tmp_path / "out.csv")
    assert [[row[name] for name in ("id", "beam_width", "text", "matches_optimum", "diagnosis")] for row in rows] == [
        ["h", "1", "a x", "False", "search_error"],
        ["h", "2", "b x", "True", "correct"],
        ["bad", "", "", "", ""],
        ["e", "1", "a x", "True", "model_error"],
        ["e", "2", "a x", "True", "model_error"],
    ]
    assert [round(float(rows[0][name]), 3) for name in ("score", "gap", "reference_score")] == [-1.204, 0.288, -0.916]
    assert "leads to no row" in rows[2]["error"]


def test_with_json_the_table_goes_to_standard_error(file):
    done = sweep(file("in.jsonl", '{"id": 123456789012345678901234567890, "prompt": "hard"}'), *TABLE, "--json")
    assert [answer["id"] for answer in answers(done)] == [123456789012345678901234567890]
    assert "mean gap" in done.stderr


def test_an_undecided_sweep_says_what_to_change():
    flags = ["-m", "tests.clients.toys:Coin", "-n", 30, "-k", 1, "--max-nodes", 1, "--length-penalty", 1]
    shown = words(sweep("-", *flags, stdin=b"heads\ntails\n").stdout)
    assert shown[0].endswith("Length penalty 1.")
    assert "1 0 0 2 0.000 30.0" in shown
    assert shown[-2].startswith("For 2, the search stopped at --max-nodes. To decide more, raise --max-nodes")
    assert "--length-penalty 0" in shown[-1]


def test_every_kind_of_file_gives_the_same_replies(file):
    files = {"in.txt": "ar\nar\n", "in.tsv": "prompt\nar\nar\n", "in.jsonl": '{"prompt": "ar"}\n' * 2}
    expected = decode(*TABLE, "-p", "hard", "--json").stdout * 2
    for name, text in files.items():
        assert decode(file(name, text), *TABLE, "--template", "h{}d").stdout == expected


def test_score_takes_each_reference_or_checks_it_against_the_sequences(file, tmp_path):
    inputs = file("in.csv", "prompt,reference\nhard,b\neasy,a\nhard,\n")
    own = answers(score(inputs, *TABLE))
    assert [answer["sequences"][0]["fraction"] for answer in own[:2]] == ["2/5", "1"]
    assert "nothing to score" in own[2]["detail"]

    done = score(inputs, *TABLE, "--sequences", "a", "b", "--out", tmp_path / "out.csv")
    assert done.stderr == "3 requests, 0 failed. The reference had the best score in 1 of 2.\n"
    shares = [(row["id"], row["text"], round(float(row["share"]), 3)) for row in sheet(tmp_path / "out.csv")]
    assert shares[:4] == [("2", "a", 0.6), ("2", "b", 0.4), ("3", "a", 1), ("3", "b", 0)]


def test_a_reference_that_is_none_of_the_sequences_is_not_counted_as_a_loss(file):
    done = score(file("in.csv", "prompt,reference\nhard,a\nhard,A\n"), *TABLE, "--sequences", "a", "b")
    assert done.stderr.splitlines() == [
        "beamgap: line 3: /reference: 'A' is none of the sequences, so it cannot be the best of them.",
        "2 requests, 1 failed. The reference had the best score in 1 of 1.",
    ]


def test_an_audio_column_holds_paths_and_a_missing_one_costs_only_itself(file, server):
    file("clip.wav", "RIFF")
    reply = 200, {"Content-Type": "application/json"}, server.post(model="cat-sat").content
    with scripted(reply) as (url, received):
        done = decode(file("in.csv", "audio,source_language\nlost.wav,\nclip.wav,fr\n"), "-m", "m", "--url", url)
    assert list(map(json.loads, received)) == [{"audio": "UklGRg==", "source_language": "fr", "model": "m"}]
    assert "lost.wav' cannot be read" in answers(done)[0]["detail"]


def test_warnings_are_counted(file):
    table = json.dumps({"transitions": {"a": {"a": 0.5}}})
    done = decode(file("in.txt", "a\na\n"), "--table", table)
    assert done.stderr.startswith("beamgap: Warning (row_sum) for 2 of 2, first on line 1: ")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "+1", "-1", "@A1", "\t=1", "\n=1", 'é,"b";=1']
    lines = json_lines({"id": text, "table": {"separator": "|", "prefixes": {"": {text: 1}}}} for text in texts)
    decode("--lines", "-", "--out", tmp_path / "out.csv", stdin=lines)
    expected = [*(f"'{text}" for text in texts[:-1]), texts[-1]]
    assert [(row["id"], row["text"]) for row in sheet(tmp_path / "out.csv")] == [(text, text) for text in expected]


def test_ctrl_c_keeps_the_rows_so_far_and_sums_them_up(tmp_path):
    path, out = tmp_path / "in.jsonl", tmp_path / "out.csv"
    path.write_bytes(json_lines([{"model": "greedy-trap"}, {"max_tokens": 500}, {"model": "cat-sat"}]))
    command = [*BEAMGAP, "sweep", path, "-m", SLOW, "-k", "1", "--out", out]
    with subprocess.Popen(command, cwd=ROOT, env=ENV, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        wait_until(lambda: out.exists() and sheet(out))
        run.send_signal(signal.SIGINT)
        shown, complaints = run.communicate(timeout=30)
    assert run.returncode == -signal.SIGINT
    assert complaints.endswith("beamgap: loaded slow\nbeamgap: Interrupted. The results so far are kept.\n")
    assert "1 1 0 0 0.278 2.0" in words(shown)
    assert [row["text"] for row in sheet(out)] == ["AA"]


@pytest.mark.parametrize(
    ("redirect", "status", "complaint"),
    [
        ("<&-", 2, "beamgap: Standard input is closed.\n"),
        (">&-", 141, "beamgap: Standard output is closed.\n"),
        ("2>&-", 0, ""),
    ],
)
def test_a_closed_stream(redirect, status, complaint):
    command = ["bash", "-c", f'"$@" {redirect}', "bash", *BEAMGAP, "sweep", "-", "-m", "cat-sat"]
    done = subprocess.run(command, input="mat\n", capture_output=True, text=True, env=ENV)
    assert (done.returncode, done.stderr) == (status, complaint)


@pytest.mark.parametrize(
    ("command", "flags", "cause"),
    [
        ("sweep", ["--template", "no slot"], "--template needs {}"),
        ("sweep", ["--prompt", "mat"], "use --template"),
        ("sweep", ["--reference", "mat"], "--reference is for one input"),
        ("sweep", ["--out", "out.json"], "its name ends in .csv"),
        ("sweep", ["--out", "FILE"], "would overwrite"),
        ("sweep", ["--out", "no/such/out.csv"], "No such file"),
        ("sweep", ["--api-key", "k"], "Give its --url too"),
        ("sweep", ["--n-best", "2"], "unrecognized arguments"),
        ("decode", ["-m", "greedy-trap"], "Give one --model"),
        ("decode", TABLE, "not both"),
        ("decode", ["--values", "counts"], "--values is for a table that you send"),
        ("score", [], "nothing to score"),
    ],
)
def test_a_flag_that_cannot_be_honoured_is_refused(file, command, flags, cause):
    path = file("in.csv", "prompt\nmat\n")
    done = beamgap(command, path, "-m", "cat-sat", *(path if flag == "FILE" else flag for flag in flags))
    assert (done.returncode, done.stdout, path.read_text()) == (2, "", "prompt\nmat\n")
    assert cause in done.stderr


@pytest.mark.parametrize("flags", [["-", "-m", "cat-sat"], ["-m", "mine=in.csv"]])
def test_out_spares_a_file_that_is_read_under_another_name(file, flags):
    path = file("in.csv", "prompt\nmat\n")
    with path.open() as stdin:
        command = [*BEAMGAP, "decode", *flags, "--out", "in.csv"]
        done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, cwd=path.parent, env=ENV)
    assert (done.returncode, path.read_text()) == (2, "prompt\nmat\n")
    assert "would overwrite" in done.stderr


@pytest.mark.parametrize(("name", "model"), [("k=2.csv", "k=2.csv"), ("t.csv", "mine=~/t.csv"), ("t.csv", "~/t.csv")])
def test_out_spares_a_table_however_the_model_flag_spells_it(file, name, model):
    table = ",a,b\n,1,0\na,0,1\nb,1,0\n"
    path = file(name, table)
    command = [*BEAMGAP, "decode", "-m", model, "--out", name]
    done = subprocess.run(command, capture_output=True, text=True, cwd=path.parent, env=ENV | {"HOME": path.parent})
    assert (done.returncode, path.read_text()) == (2, table)
    assert "would overwrite" in done.stderr


def test_a_file_is_not_taken_for_a_word(file):
    done = decode("-m", "cat-sat", "--banned", "mat", file("in.txt", "rug\n"))
    assert done.returncode == 2
    assert "Put FILE before the flag" in done.stderr
