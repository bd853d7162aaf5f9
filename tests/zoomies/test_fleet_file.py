import json
import subprocess
import sys

import pytest

from actors.model.errors import Invalid
from zoomies.cli.main import main
from zoomies.fleet_file import LARGEST, parse

MIXED = """\
[scheduler]
host_auto_adjust = false

[[hosts]]
name = "big"
capacity = 8
runner_profile = { standard = { cpus = 3, memory_mb = 8192 }, minimum = { cpus = 2 } }
machine = { cpus = 12, memory_mb = 32768 }

[[hosts]]
name = "small"
count = 2
capacity = 8
runner_profile = { standard = { cpus = 1.5, memory_mb = 4096 } }
machine = { cpus = 4, memory_mb = 16384 }

[[pools]]
name = "ci"
size_from_profile = true

[[pools]]
name = "build"
size_from_profile = true
resources = { min_cpus = 3 }

[[pools]]
name = "lint"
resources = { cpus = 1, memory_mb = 2048 }
"""


@pytest.fixture
def check(tmp_path, capsys):
    def run(text, *flags):
        path = tmp_path / "fleet.toml"
        if text is not None:
            path.write_text(text)
        with pytest.raises(SystemExit) as exit:
            main(["check", str(path), *flags])
        return exit.value.code, *capsys.readouterr()

    return run


def test_check_gives_the_mixed_fleet_rooms_of_7_3_and_4(check):
    code, out, err = check(MIXED, "--json")
    report = json.loads(out)
    assert (code, err, list(report)) == (0, "", ["pools", "problems"])
    rooms = [(it["name"], it["room"], [on["room"] for on in it["hosts"]]) for it in report["pools"]]
    assert rooms == [("ci", 7, [3, 2, 2]), ("build", 3, [3, 0, 0]), ("lint", 4, [0, 2, 2])]
    big, small, _ = report["pools"][2]["hosts"]
    assert small == {"name": "small-1", "room": 2, "cpus": 1.0, "memory_mb": 2048, "excluded": None}
    assert "minimum of 2 CPU" in big["excluded"]
    problem = report["problems"][0]
    assert list(problem) == ["code", "subject", "message"]
    assert (problem["code"], problem["subject"]) == ("pool.max_above_room", "build")


def test_check_tells_a_person_the_same(check):
    code, out, _ = check(MIXED)
    assert code == 0
    assert "Pool ci: room for 7" in out
    assert "small-1 and small-2  0" in out
    assert "[pool.max_above_room]" in out


def test_check_lists_a_few_of_many_unlike_hosts(check):
    entry = '[[hosts]]\nname = "h{0}"\ncapacity = 1\nmachine = {{ cpus = {0}, memory_mb = 9000 }}\n'
    _, out, _ = check("".join(map(entry.format, range(2, 52))) + '[[pools]]\nname = "ci"\n')
    assert "and 38 more hosts" in out


@pytest.mark.parametrize(
    ("installation", "repository", "shared"),
    [("", "", 0), ("oak/app", "", 0), ("oak/app", "oak/app", 0), ("oak", "oak/app", 1)],
)
def test_a_cache_is_shared_only_on_an_organisation(check, installation, repository, shared):
    text = MIXED + f'installation = "{installation}"\n'
    text += f'cache = {{ enabled = true, repository = "{repository}" }}\n'
    text += '[[routes]]\nname = "linux"\nmembers = ["ci", "lint"]\nrescue = true\n'
    code, out, _ = check(text)
    assert (code, out.count("[pool.cache_shared]")) == (0, shared)
    assert out.count("open to all of oak") == shared
    assert "[route." not in out


def test_an_empty_file_is_an_empty_fleet(check):
    assert check("", "--json") == (0, '{"pools": [], "problems": []}\n', "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "cannot read"),
        (MIXED + "max_runner = 4\n", "pools[lint].max_runner: unknown key; did you mean"),
        (MIXED + "idle_timeout = 5m\n", "line 29"),
        (MIXED + "labels = [", "line 29"),
        (MIXED.replace("count = 2", "reserve_cpus = 4"), "hosts[small].reserve_cpus"),
        ('[pools]\nname = "ci"\n', "[[pools]]"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a = " + "9" * 5000, "not valid TOML"),
    ],
    ids=["missing", "key", "syntax", "cut short", "reserve", "table", "deep", "long number"],
)
def test_a_bad_file_exits_2_and_names_the_place(check, text, words):
    code, out, err = check(text, "--json")
    assert (code, out) == (2, "")
    assert "fleet.toml" in err
    assert words in err


def test_a_file_saved_on_windows_reads_the_same():
    assert parse(MIXED.replace("\n", "\r\n").encode("utf-8-sig")) == parse(MIXED.encode())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(encoding):
    with pytest.raises(Invalid, match="save it again as UTF-8"):
        parse((MIXED + "# café").encode(encoding))


def test_a_file_past_the_limit_is_refused_unread():
    with pytest.raises(Invalid, match="at most 4 MB"):
        parse(b"[" * (LARGEST + 1))


def test_check_loads_neither_a_server_nor_a_client():
    code = "import sys, zoomies.cli.fleet_file; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"fastapi", "httpx", "sqlalchemy", "trio"}.intersection(loaded)
