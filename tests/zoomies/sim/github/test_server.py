import hashlib
import os
import subprocess
import time
from contextlib import asynccontextmanager
from functools import partial

import httpx
import pytest
import trio

from actors.model.platform import Platform
from actors.runtime import set_clock
from tests.transport.github.clients import ObedientPacer
from transport.github.rest import RestGitHub
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server


async def until(condition):
    with trio.fail_after(20):
        while not condition():
            await trio.sleep(0.01)


@asynccontextmanager
async def started_runner(folder):
    """Yields GitHub, a runner that is online, its process, and a way to await its output."""
    set_clock(time.time())
    github = StandInGitHub()
    async with open_server(github), httpx.AsyncClient(trust_env=False) as web:
        client = RestGitHub(github.installation(), ObedientPacer(), github.send)
        download = await client.download(Platform("linux", "x64"))
        archive = (await web.get(download.url)).content
        assert hashlib.sha256(archive).hexdigest() == download.sha256
        await trio.run_process(["tar", "xz"], stdin=archive, cwd=folder)
        runner = github.register("r", ["x"])
        env = {"PATH": os.defpath, "ACTIONS_RUNNER_INPUT_JITCONFIG": runner.jit_config}
        process = await trio.lowlevel.open_process(
            [folder / "run.sh"], env=env, stdout=subprocess.PIPE, start_new_session=True
        )

        async def output():
            with trio.fail_after(20):
                text = b"".join([chunk async for chunk in process.stdout]).decode()
                return await process.wait(), text

        try:
            await until(lambda: runner.online)
            yield github, runner, process, output
        finally:
            process.kill()
            await process.stdout.aclose()


@pytest.mark.parametrize(
    ("code", "conclusion", "result"), [(0, "success", "Succeeded"), (3, "failure", "Failed")]
)
async def test_the_runner_really_runs_its_job(tmp_path, code, conclusion, result):
    name = "café $(echo x) \\n *"
    script = f"echo $((6 * 7)) \"[$ACTIONS_RUNNER_INPUT_JITCONFIG]\" 'a\\tb'\nexit {code}"
    async with started_runner(tmp_path) as (github, _, _, output):
        job = github.queue(["x"], name=name, script=script)
        status, text = await output()
    assert [line.split("Z: ")[-1] for line in text.splitlines()] == [
        "Connected to GitHub",
        "Listening for Jobs",
        f"Running job: {name}",
        "42 [] a\\tb",
        f"Job {name} completed with result: {result}",
    ]
    assert (status, job.conclusion, github.runners) == (0, conclusion, {})


async def test_the_runner_exits_when_it_is_deleted(tmp_path):
    async with started_runner(tmp_path) as (github, runner, _, output):
        github.delete(runner)
        status, text = await output()
    assert status == 0
    assert "registration has been deleted" in text


async def test_a_cancelled_job_is_stopped(tmp_path):
    async with started_runner(tmp_path) as (github, _, _, output):
        job = github.queue(["x"], script="touch started; exec sleep 60")
        await until((tmp_path / "_work/started").exists)
        github.cancel(job)
        _, text = await output()
    assert text.endswith("completed with result: Canceled\n")


@pytest.mark.parametrize("how", ["kill", "terminate"])
async def test_a_runner_that_dies_in_a_job_is_noticed(tmp_path, how):
    script = "touch started; while [ -e started ]; do sleep 0.02; done"
    async with started_runner(tmp_path) as (github, _, process, output):
        job = github.queue(["x"], script=script)
        await until((tmp_path / "_work/started").exists)
        getattr(process, how)()
        try:
            await until(lambda: job.status == "completed")
        finally:
            (tmp_path / "_work/started").unlink()
        await output()
    assert job.conclusion == "failure"


async def test_webhooks_are_delivered_signed(nursery):
    heard = bytearray()

    async def receive(stream):
        while not heard.endswith(b"}}"):
            heard.extend(await stream.receive_some())
        await stream.send_all(b"HTTP/1.0 202 Accepted\r\n\r\n")

    (listener,) = await nursery.start(partial(trio.serve_tcp, receive, 0, host="127.0.0.1"))
    github = StandInGitHub()
    async with open_server(
        github, f"http://127.0.0.1:{listener.socket.getsockname()[1]}"
    ) as server:
        headers, body = github.webhook(github.queue(["x"]))
        await until(lambda: server.deliveries)
    assert server.deliveries == {202: 1}
    assert heard.endswith(body)
    assert headers["x-hub-signature-256"].encode() in heard
