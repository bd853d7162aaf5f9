import hashlib
import http.server
import io
import pickle
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import threading
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import trio

from actors.model.frames import Download
from actors.model.ports.machine import EngineError
from actors.model.runner import Exit
from tests.engines import require
from tests.transport.engine.launches import JIT, JOB, launch, run, until_line
from transport.engine import accounts, processes
from transport.engine.processes import ProcessEngine

IDLE = "trap 'echo interrupted; exit 130' INT; echo ready; sleep 600 & wait"


def tarball(files):
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755
            tar.addfile(entry, io.BytesIO(text.encode()))
    return archive.getvalue()


class Downloads(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Serve)
        self.body, self.asked = tarball({"./run.sh": JOB}), []

    def launch(self, job=""):
        url = f"http://127.0.0.1:{self.server_port}/runner.tar.gz"
        download = Download(url, "runner.tar.gz", hashlib.sha256(self.body).hexdigest(), "hush")
        return launch("process", job=job, download=download)


class Serve(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.headers["Authorization"])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.body)


@pytest.fixture
def github():
    with Downloads() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def state():
    folder = Path(tempfile.mkdtemp())  # No other account can reach pytest's own folders.
    yield folder
    shutil.rmtree(folder)


def engine_in(state):
    return ProcessEngine("host_1", state / "work", state)


@pytest.fixture
async def engine(state):
    yield (made := engine_in(state))
    with trio.CancelScope(shield=True):
        for workload in await made.adopt():
            await made.remove(workload.id)


@pytest.fixture(params=["own accounts", "shared account"])
def either_account(request, monkeypatch):
    if request.param == "own accounts":
        require()
    else:
        monkeypatch.setattr(accounts, "jobs_share_account", lambda: True)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def test_a_runner_gets_its_config_and_a_clean_environment(engine, github, monkeypatch):
    monkeypatch.setenv("ZOOMIES_AGENT_TOKEN", "hush")
    ended, lines = await run(engine, github.launch("env; printf 'no newline'; exit 7"))
    assert (ended, lines[-1]) == (Exit(7), "no newline")
    assert f"ACTIONS_RUNNER_INPUT_JITCONFIG={JIT}" in lines
    assert "hush" not in "".join(lines)


async def test_a_burst_downloads_once_and_each_runner_has_its_own_copy(engine, github, state):
    printed = []

    async def one():
        printed.append((await run(engine, github.launch("echo '#' >> run.sh; wc -l < run.sh")))[1])

    async with trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(one)
    await run(engine_in(state), github.launch())
    assert (printed, github.asked) == ([["3"]] * 5, ["Bearer hush"])
    assert list((state / "work/host_1/process").iterdir()) == []


@pytest.mark.parametrize(
    ("files", "change", "refusal"),
    [
        ({"run.sh": JOB}, {"sha256": "0" * 64}, "does not match"),
        ({"run.sh": JOB}, {"sha256": None}, "must come over https"),
        ({"run.sh": JOB, "../../escape": ""}, {}, "could not unpack"),
        ({"other": ""}, {}, "no run.sh"),
    ],
)
async def test_a_bad_download_is_refused_and_not_kept(
    engine, github, state, files, change, refusal
):
    github.body = tarball(files)
    order = github.launch()
    with pytest.raises(EngineError, match=refusal):
        await engine.start(replace(order, download=replace(order.download, **change)))
    assert [it for it in state.rglob("*") if it.is_file()] == []


async def test_a_runner_outlives_a_killed_agent_and_is_adopted(engine, github, state):
    order = github.launch("echo ready; until [ -e done ]; do sleep 0.02; done; exit 5")
    agent = f"""
import os, pathlib, pickle, sys, trio
from transport.engine.processes import ProcessEngine
state = pathlib.Path({str(state)!r})
trio.run(ProcessEngine("host_1", state / "work", state).start, pickle.load(sys.stdin.buffer))
os.kill(os.getpid(), 9)"""
    died = subprocess.run([sys.executable, "-c", agent], input=pickle.dumps(order))
    assert died.returncode == -9
    assert await engine.adopt() == [order.workload]
    await until_line(engine, order)
    (state / "work/host_1/process" / order.workload.id / "runner/done").touch()
    lines = []
    assert (await engine.follow(order.workload.id, lines.append), lines) == (Exit(5), ["ready"])


@pytest.mark.usefixtures("either_account")
async def test_stop_interrupts_one_runner_and_kills_it_if_it_stays(
    engine, github, monkeypatch, request
):
    monkeypatch.setattr(processes, "STOP_GRACE", 1)
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # As in an agent started with `&`.
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    polite, deaf = github.launch(IDLE), github.launch("trap '' INT; echo ready; sleep 600")
    for order in (polite, deaf):
        await engine.start(order)
        await until_line(engine, order)
    await engine.stop(deaf.workload.id)
    assert (await engine.follow(deaf.workload.id, print)).code in (None, 137)
    assert await engine.log(polite.workload.id) == ["ready"]
    await engine.stop(polite.workload.id)
    assert await engine.follow(polite.workload.id, print) == Exit(130)
    assert await engine.log(polite.workload.id, last=1) == ["interrupted"]


@pytest.mark.usefixtures("either_account")
async def test_what_a_job_left_running_or_locked_is_removed(engine, github, state):
    deep = "(for i in $(seq 11); do d=$(printf 'd/%.0s' $(seq 100)); mkdir -p $d; cd $d; done)"
    job = f"setsid sleep 600 & echo $!; ln -s {state} link; {deep}; chmod 0 d"
    (state / "kept").touch()
    ended, [pid] = await run(engine, github.launch(job))
    assert (ended, alive(pid), await engine.adopt()) == (Exit(0), False, [])
    assert list((state / "work/host_1/process").iterdir()) == []
    assert (state / "kept").exists()


@pytest.mark.usefixtures("either_account")
async def test_a_runner_whose_keeper_was_killed_has_not_ended(engine, github):
    order = github.launch("kill -9 $PPID; sleep 0.3; echo finished")
    ended, lines = await run(engine, order)
    assert (ended.code, lines) == (None, ["finished"])


async def test_a_start_that_was_cut_short_is_adopted_and_removed(
    engine, github, state, monkeypatch
):
    order = github.launch()
    with trio.CancelScope() as starting:
        monkeypatch.setattr(accounts, "jobs_share_account", lambda: False)
        monkeypatch.setattr(
            accounts, "hand_over", lambda *_: trio.from_thread.run_sync(starting.cancel)
        )
        await engine.start(order)
    assert await engine.adopt() == [order.workload]
    assert (await engine.follow(order.workload.id, print)).code is None
    await engine.remove(order.workload.id)
    assert list((state / "work/host_1/process").iterdir()) == []


async def test_under_root_a_job_reads_neither_another_job_nor_the_agent(engine, github, state):
    require()
    (state / "credential").touch(0o600)
    other = github.launch("echo $$; id -u; " + IDLE)
    await engine.start(other)
    await until_line(engine, other)
    pid, uid, _ = await engine.log(other.workload.id)
    theirs = state / "work/host_1/process" / other.workload.id
    paths = f"{state} {state}/credential /proc/{pid}/environ {theirs}/runner/run.sh {theirs}/log"
    job = f"id -u; id -G; for it in {paths} run.sh; do [ -r $it ] && echo $it; done"
    _, (own, groups, *readable) = await run(engine, github.launch(job))
    assert (len({own, uid, "0"}), groups, readable) == (3, own, ["run.sh"])


async def test_a_work_folder_out_of_the_jobs_reach_is_named(github, state, tmp_path):
    require()
    (shut := state / "shut").mkdir(0o700)
    with pytest.raises(EngineError, match=f"chmod o\\+x {shut}`, or set agent.work_dir"):
        await ProcessEngine("host_1", shut / "work", tmp_path).start(github.launch())
