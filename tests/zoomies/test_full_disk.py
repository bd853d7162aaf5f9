"""A real controller whose state folder is a small tmpfs, in a mount namespace of its own."""

import errno
import subprocess
import time
from pathlib import Path

import pytest

from actors.runtime import set_clock
from tests.daemon import until
from tests.postgres import free_port, unavailable
from tests.programs import start_controller, start_fake_hosts
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server

MOUNT = 'mount -t tmpfs -o size=4m,mode=700 tmpfs "$0" && exec "$@"'


async def test_a_full_disk_refuses_webhooks_loses_none_it_took_and_ends_by_itself(tmp_path):
    async def deliver(job):
        headers, body = github.webhook(job)
        reply = await controller.http.post("/webhooks/github", headers=headers, content=body)
        assert reply.status_code in (202, 503)
        return reply.status_code == 202 or reply.json()["error"]["code"]

    (folder := tmp_path / "state").mkdir()
    under = ["unshare", "--map-root-user", "--mount", "sh", "-c", MOUNT, str(folder)]
    if subprocess.run(["env", *under, "true"], capture_output=True).returncode:
        unavailable("a mount namespace")
    set_clock(time.time())
    github, taken = StandInGitHub(), []
    async with (
        open_server(github),
        start_controller(folder, free_port(), under=under) as controller,
    ):
        await controller.answers(200)
        controller.folder = inside = Path(f"/proc/{controller.process.pid}/root{folder}")
        await controller.serve(github)
        await controller.call("PATCH", "/settings", {"github.poll_fallback": False})
        token = (inside / "admin-token").read_text()
        found_by = {"ZOOMIES_URL": controller.url, "ZOOMIES_TOKEN": token}
        async with start_fake_hosts(github, folder, 1, 4, **found_by) as hosts:
            running = github.queue(["self-hosted", "ci"])
            assert await deliver(running) is True
            await until(lambda: running.status == "in_progress")
            assert await deliver(running) is True
            with pytest.raises(OSError, check=lambda it: it.errno == errno.ENOSPC):
                (inside / "ballast").write_bytes(bytes(4 << 20))
            while await deliver(job := github.queue(["elsewhere"])) is True:
                taken.append(job.id)
            assert await deliver(job) == "store_unavailable"
            assert await controller.count("/runners") == 1
            assert "database or disk is full" in controller.log

            (inside / "ballast").unlink()

            async def is_taken():
                return await deliver(later) is True

            later = github.queue(["self-hosted", "ci"])
            await until(is_taken)
            await until(lambda: later.status == "in_progress")
            for id in (running.id, *taken, later.id):
                await controller.call("GET", f"/jobs/{id}")
            assert running.status == "in_progress" and not hosts.stopped_in_a_job
