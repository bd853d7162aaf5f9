"""install.sh, as a controller serves it, pasted on a scratch machine."""

import hashlib
import io
import shutil
import subprocess
import zipfile

import pytest

from tests.daemon import until
from tests.machines import held_job, need, succeeded
from zoomies.api import downloads
from zoomies.install import wheel
from zoomies.install.scripts import shell_script


def serve(monkeypatch, version, replaced=None):
    """Has the controller serve a build of this checkout under another version."""
    served = downloads._own_files()
    with zipfile.ZipFile(io.BytesIO(wheel.own_wheel()[1])) as own:
        described = {
            name: own.read(path).decode()
            for path in own.namelist()
            if (name := path.partition(".dist-info/")[2]) in ("METADATA", "entry_points.txt")
        }
    head, _, rest = described["METADATA"].partition("\nVersion: ")
    described["METADATA"] = f"{head}\nVersion: {version}\n" + rest.partition("\n")[2]
    name, built = wheel.pack("zoomies", version, wheel.own_files() | (replaced or {}), described)
    listed = f"{hashlib.sha256(built).hexdigest()}  {name}\n".encode()
    monkeypatch.setattr(
        downloads, "_own_files", lambda: served | {name: built, "checksums.txt": listed}
    )


async def line(daemon):
    return (await daemon.call("POST", "/join-tokens"))["command"] + " --name box"


async def test_an_agent_is_installed_then_updated_in_the_middle_of_a_job(
    daemon, machine, monkeypatch
):
    release = daemon.fleet.snapshot.release
    machine.with_systemd().env["ZOOMIES_UPGRADE_PATIENCE"] = "30"
    program = machine.root / "usr/local/bin/zoomies"

    async def update_is(state):
        async def shown():
            host = await daemon.call("GET", "/hosts/box")
            return host["update"]["state"] == state and host

        return await until(shown, 60)

    with monkeypatch.context() as earlier:
        serve(earlier, "0.0.1")
        pasted = await line(daemon)
        assert "service is running" in succeeded(await machine.paste(pasted))
    joined = await update_is("unavailable")
    assert joined["machine"]["version"] == "0.0.1"
    assert "helper install" in joined["update"]["sentence"]
    await daemon.pool(backend="process")
    job, gate = held_job(daemon, machine)
    await daemon.job_is(job, "in_progress")

    succeeded(await machine.run(program, "updates", "helper", "install"))
    await daemon.call("PATCH", "/settings", {"updates.mode": "manual"})
    await update_is("available")
    old_agent = machine.pid()
    asked = await daemon.api.post("/hosts/box/update")
    assert (asked.status_code, asked.json()["update"]["state"]) == (202, "updating")
    updated = await update_is("updated")
    assert (updated["id"], updated["machine"]["version"]) == (joined["id"], release)
    assert machine.pid() != old_agent
    assert job.status == "in_progress"
    gate.touch()
    assert (await daemon.job_is(job, "completed"))["conclusion"] == "success"
    await daemon.runners_are()

    await until(lambda: "now runs" in (machine.kept / "zoomies-update.path.log").read_text())
    again = succeeded(await machine.paste(pasted))  # Its token is spent, and is not needed.
    assert f"runs its controller's release, {release}" in again
    left = succeeded(await machine.paste(pasted + " --uninstall"))
    assert str(machine.state_dir) in left and (machine.state_dir / "agent.json").exists()
    assert not [it for it in machine.files() if "zoomies" in it and not it.startswith("var/lib")]


async def test_a_deleted_host_joins_again_and_its_uninstall_spares_a_controller(daemon, machine):
    machine.with_systemd()
    succeeded(await machine.paste(await line(daemon)))
    await daemon.call("DELETE", "/hosts/box")
    pasted = await line(daemon)
    assert "no longer knows" in succeeded(await machine.paste(pasted))
    assert [it["name"] for it in await daemon.items("/hosts")] == ["box"]

    (machine.root / "etc/systemd/system/zoomies-controller.service").touch()
    (machine.state_dir / "admin-token").touch()
    left = succeeded(await machine.paste(pasted + " --uninstall"))
    assert "rm -r" not in left and (machine.root / "usr/local/bin/zoomies").exists()
    assert not (machine.root / "etc/systemd/system/zoomies-agent.service").exists()


async def test_a_release_that_does_not_come_up_is_rolled_back(daemon, machine, monkeypatch):
    token = (await daemon.call("POST", "/join-tokens"))["token"]
    machine.with_systemd()
    succeeded(await machine.zoomies("agent", "join", daemon.url, "--token", token, "--name", "box"))
    await daemon.pool(backend="process")
    job, gate = held_job(daemon, machine)
    await daemon.job_is(job, "in_progress")
    before = (machine.installed / "bin").resolve()
    program = wheel.own_files()["zoomies/agent/program.py"]
    serve(monkeypatch, "99.0", {"zoomies/agent/program.py": program + b"\nrun_agent = None\n"})
    (machine.state_dir / "update-request.json").write_text('{"id": "a1", "version": "99.0"}')

    ran = await machine.zoomies("updates", "helper", "run", "--patience", 1)
    assert ran.status == 1 and "did not come up" in ran.err and "rolled back to" in ran.err
    assert (machine.installed / "bin").resolve() == before
    assert not list((machine.installed / "releases").iterdir())
    hosts = lambda: daemon.fleet.snapshot.hosts.values()  # noqa: E731
    await until(lambda: [it for it in hosts() if it.updater and it.updater.failed == "a1"])
    gate.touch()
    assert (await daemon.job_is(job, "completed"))["conclusion"] == "success"


@pytest.mark.parametrize("fault", ["checksum", "token", "disk", "python"])
async def test_a_failed_install_says_why_and_leaves_the_machine_as_it_was(
    daemon, machine, monkeypatch, fault
):
    pasted, served = await line(daemon), downloads._own_files()
    machine.with_systemd()
    if fault == "checksum":
        altered = {name: it + b"\0" for name, it in served.items() if name.endswith(".whl")}
        monkeypatch.setattr(downloads, "_own_files", lambda: served | altered)
    elif fault == "token":
        pasted = pasted.replace("zoojoin_", "zoojoin_0")
    elif fault == "disk":
        need("unshare")
        (opt := machine.root / "opt").mkdir()
        machine.prefix = ["unshare", "--mount"]
        pasted = f"mount -t tmpfs -o size=64k none {opt}; {pasted} || {{ find {opt}/*; exit 1; }}"
    else:
        for name in ("sh", "bash", "curl"):
            (machine.home / "bin" / name).symlink_to(shutil.which(name))
        machine.env |= {"PATH": str(machine.home / "bin"), "ZOOMIES_PYTHON": ""}
    before = machine.files()
    ran = await machine.paste(pasted)
    causes = {
        "checksum": "does not match its checksum",
        "token": "does not know this join token",
        "disk": "free some space",
        "python": "apt-get install python3",
    }
    assert ran.status == 1 and causes[fault] in ran.err
    assert machine.files() == before and "opt/zoomies" not in ran.out
    assert not list((machine.home / "tmp").iterdir())
    assert [it["state"] for it in await daemon.items("/join-tokens")] == ["open"]


async def test_it_asks_sudo_for_the_service_and_keeps_the_token_off_that_command(daemon, machine):
    machine.stand_in("id", "echo 1000")
    machine.stand_in("sudo", 'cat "${!#}"')
    assert "zoojoin_" in succeeded(await machine.paste(await line(daemon)))
    [call] = machine.calls("sudo")
    assert "zoojoin_" not in call


def test_shellcheck_passes_it():
    need("shellcheck")
    checked = subprocess.run(["shellcheck", "-"], input=shell_script(), capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()
