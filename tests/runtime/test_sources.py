"""What `--model` serves, and the other settings."""

import json
import os
import subprocess
import sys

import pytest

from beamgap import Decoder
from beamgap.backends.tables.presets import PRESETS
from beamgap.runtime.machine import free_memory, usable_cpus
from tests.neural import tiny_models
from tests.support.server import serving, wait_until

TABLE = json.dumps(
    {"transitions": {"": {"thé": "3/4", "café": "25%"}, "thé": {"café": 1}}}, indent=1, ensure_ascii=False
)


def refusal(*flags, **variables):
    command = [sys.executable, "-m", "beamgap", "serve", "--port", "0", *map(str, flags)]
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


def test_files_folders_and_factories(tmp_path):
    (tmp_path / "drinks.json").write_bytes(TABLE.replace("\n", "\r\n").encode("utf-8-sig"))
    folder = tiny_models.save("llama", tmp_path / "tiny")
    sources = f"{tmp_path / 'drinks.json'}, {folder},mine=examples.letters:Letters"
    with serving(env={"BEAMGAP_MODEL": sources}) as server:
        entries = server.http.get("/v1/models").json()["data"][len(PRESETS) :]
        assert [(e["id"], e["kind"], e["loaded"]) for e in entries] == [
            ("drinks", "table", True),
            ("tiny", "causal", True),
            ("mine", "custom", True),
        ]
        assert (
            server.ok(model="drinks", max_tokens=2)["best"] == server.ok(table=json.loads(TABLE), max_tokens=2)["best"]
        )
        assert server.ok(model="tiny", messages=[{"role": "user", "content": "ab"}], max_tokens=3)["optimum"]["proven"]
        assert server.post(model=folder).status_code == server.post(model="openai-community/gpt2").status_code == 404


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TABLE.encode("utf-16"), "UTF-16"),
        (TABLE.replace("1\n", "1,\n").encode(), "trailing comma at line 9"),
        (TABLE.replace("3/4", "0,75").encode(), "/table/transitions//thé: '0,75' holds a comma"),
        (TABLE.replace("transitions", "prefixes").replace('"thé": {', '"the": {').encode(), "No path reaches"),
    ],
)
def test_a_wrong_table_file_stops_the_start_and_says_why(tmp_path, content, words):
    (tmp_path / "t.json").write_bytes(content)
    assert words in refusal("--model", tmp_path / "t.json")


def test_csv_and_tsv_files_are_served(tmp_path):
    text = ",thé,café\r\n,75%,25%\r\nthé,,100%\r\n"
    (tmp_path / "commas.CSV").write_bytes(text.encode("utf-8-sig"))
    (tmp_path / "tabs.tsv").write_bytes(text.replace(",", "\t").encode())
    with serving("--model", str(tmp_path / "commas.CSV")) as server:
        best = server.ok(model="commas", max_tokens=2)["best"]
        assert best == server.ok(table=json.loads(TABLE), max_tokens=2)["best"]
    with Decoder(tmp_path / "tabs.tsv") as decoder:
        assert decoder.decode(max_tokens=2).best.model_dump() == best


@pytest.mark.parametrize(
    ("content", "words"),
    [(",thé\nthé,1\n".encode("cp1252"), "not in UTF-8"), (b",a,b\na,1,0\nb,1,x\n", "Line 3, column 3")],
)
def test_a_wrong_csv_file_stops_the_start_and_says_why(tmp_path, content, words):
    (tmp_path / "t.csv").write_bytes(content)
    assert words in refusal("--model", tmp_path / "t.csv")


def test_wrong_settings_stop_the_start():
    assert "No such file" in refusal("--model", "absent.json")
    assert "no such model folder" in refusal("--model", "./absent")
    assert "served already" in refusal("--model", "cat-sat=examples.letters:Letters")
    assert "--max-running" in refusal(BEAMGAP_MAX_RUNNING="0")
    assert "--api-key" in refusal(BEAMGAP_API_KEY="")


def test_a_model_that_failed_to_load_is_tried_again(tmp_path):
    flags = ("--model", "late=tests.support.backends:once_the_file_exists")
    with serving(*flags, env={"NEEDED_FILE": str(tmp_path / "file")}, wait_for="/health") as server:
        response = server.post(model="late")
        assert (response.status_code, response.json()["code"], response.headers["retry-after"]) == (
            503,
            "model_unavailable",
            "5",
        )
        assert server.http.get("/ready").status_code == 503
        assert server.ok(model="greedy-trap")["best"]["text"] == "BA"
        (tmp_path / "file").touch()
        wait_until(lambda: server.http.get("/ready").status_code == 200)
        assert server.ok(model="late", max_tokens=1)["best"]["text"] == "a"


def test_a_failed_download_leaves_tables_working_and_is_tried_again_on_use(tmp_path):
    with serving(env={"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}) as server:
        problem = server.post(model="openai-community/gpt2").json()
        assert (problem["code"], "download" in problem["detail"]) == ("model_unavailable", True)
        assert server.http.get("/ready").status_code == 200
        assert server.ok(model="greedy-trap")["best"]["text"] == "BA"
        wait_until(
            lambda: (
                server.post(model="openai-community/gpt2") and server.log.read_text().count("could not be loaded") == 2
            )
        )


@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "150000 100000", "memory.max": "8589934592"},
        {
            "cpu/cpu.cfs_quota_us": "50000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "8589934592",
        },
    ],
)
def test_a_containers_limits_count(tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(tmp_path) == 1
    assert free_memory(tmp_path) < 8 * 2**30


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/system.slice/beamgap.service",
            {"system.slice/beamgap.service/cpu.max": "100000 100000", "system.slice/memory.max": "8589934592"},
        ),
        (
            "5:memory:/slurm/job_7/step_0\n3:cpu,cpuacct:/slurm/job_7\n1:name=systemd:/",
            {
                "cpu/slurm/job_7/cpu.cfs_quota_us": "100000",
                "cpu/slurm/job_7/cpu.cfs_period_us": "100000",
                "memory/slurm/job_7/memory.limit_in_bytes": "8589934592",
                "memory/slurm/job_7/step_0/memory.limit_in_bytes": "9223372036854771712",
            },
        ),
    ],
)
def test_the_limits_of_the_processs_own_cgroup_and_those_above_it_count(tmp_path, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text + "\n")
    assert usable_cpus(tmp_path, tmp_path / "membership") == 1
    assert free_memory(tmp_path, tmp_path / "membership") < 8 * 2**30


def test_no_limit_means_the_machine(tmp_path):
    unlimited = usable_cpus(tmp_path)
    (tmp_path / "cpu.max").write_text("max 100000\n")
    assert 1 <= usable_cpus(tmp_path) == unlimited <= os.cpu_count()
