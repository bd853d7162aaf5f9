"""Real, private Docker and Podman engines for tests.

Import the fixtures that a test module needs: `docker`, `podman`, or `engine` to run on
each. An engine starts once for the whole run, in a network namespace of its own, and keeps
everything in a scratch folder. Its containers have no network. It needs root, and Debian's
docker.io, podman, runc and busybox-static.
"""

import atexit
import contextlib
import functools
import hashlib
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

import httpx
import pytest

PODMAN_CONF = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
netns = "none"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
events_logfile_path = "{home}/events"
lock_type = "file"
exit_command_delay = 5
[network]
network_config_dir = "{home}/networks"
"""


class RealEngine:
    def __init__(self, backend, home, process):
        self.backend = backend
        self.socket = home / "engine.sock"
        self.address = f"unix://{self.socket}"
        self.pid = process.pid
        transport = httpx.HTTPTransport(uds=str(self.socket))
        self.api = httpx.Client(transport=transport, base_url="http://engine/v1.41", timeout=60)

    def image(self, run_sh, files=None, name=None):
        """Makes a busybox image with user `runner` and this `run.sh`, and returns its name.

        `files` maps more paths to their text, or to None to leave one out.
        The name's registry is a closed port on the
        engine's own loopback, so a pull is refused at once.
        """
        files = {"home/runner/run.sh": run_sh, **(files or {})}
        name = name or f"127.0.0.1:1/runner-{hashlib.sha256(repr(files).encode()).hexdigest()[:12]}"
        name += "" if ":" in name.rpartition("/")[2] else ":latest"
        if self.api.get(f"/images/{name}/json").is_error:
            params = {"fromSrc": "-", "repo": name, "changes": "ENV PATH=/usr/local/bin:/bin"}
            self.api.post("/images/create", params=params, content=root_filesystem(files))
            self.api.get(f"/images/{name}/json").raise_for_status()
        return name

    def containers(self, owner=None):
        """Running or not: all of them, or one agent's."""
        return _owned(self.api.get("/containers/json", params={"all": 1}).json(), owner)

    def volumes(self, owner=None):
        return _owned(self.api.get("/volumes").json()["Volumes"] or [], owner)

    def inspect(self, container):
        return self.api.get(f"/containers/{container}/json").raise_for_status().json()

    def kill(self, container, signal="SIGKILL"):
        self.api.post(f"/containers/{container}/kill", params={"signal": signal})

    def run(self, container, script):
        """What a shell script prints in a running container."""
        asked = {"Cmd": ["sh", "-c", script], "AttachStdout": True, "AttachStderr": True}
        made = self.api.post(f"/containers/{container}/exec", json=asked).raise_for_status().json()
        frames = self.api.post(f"/exec/{made['Id']}/start", json={}).raise_for_status().content
        output = b""
        while frames:
            end = 8 + int.from_bytes(frames[4:8])
            output, frames = output + frames[8:end], frames[end:]
        return output.decode().strip()

    def clear(self):
        """Removes every container and volume."""
        for container in self.containers():
            self.kill(container["Id"])
            self.api.delete(f"/containers/{container['Id']}", params={"force": 1, "v": 1})
        for volume in self.volumes():
            self.api.delete(f"/volumes/{volume['Name']}")


def _owned(parts, owner):
    return [it for it in parts if owner in (None, (it["Labels"] or {}).get("io.zoomies.owner"))]


def root_filesystem(files):
    busybox = Path(shutil.which("busybox"))
    files = {
        "bin/busybox": busybox.read_bytes(),
        "etc/passwd": "root:x:0:0::/root:/bin/sh\nrunner:x:1001:1001::/home/runner:/bin/sh\n",
        "etc/group": "root:x:0:\nrunner:x:1001:\n",
        **files,
    }
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:

        def add(name, content=b"", **fields):
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            entry.uid = entry.gid = 1001 if name.startswith("home/runner") else 0
            for field, value in fields.items():
                setattr(entry, field, value)
            tar.addfile(entry, io.BytesIO(content))

        add("tmp", type=tarfile.DIRTYPE, mode=0o1777)
        for folder in sorted({str(it) for name in files for it in Path(name).parents[:-1]}):
            add(folder, type=tarfile.DIRTYPE)
        for applet in subprocess.check_output([busybox, "--list"], text=True).split():
            if f"bin/{applet}" not in files:
                add(f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")
        for name, content in files.items():
            if content is not None:
                add(name, content if isinstance(content, bytes) else content.encode())
    return archive.getvalue()


def require(*programs):
    """Skips the test without root or one of the programs, except in CI, where it fails."""
    missing = [it for it in programs if not shutil.which(it)] + ["root"] * (os.geteuid() != 0)
    if missing:
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up(f"needs {', '.join(missing)}")


@contextlib.contextmanager
def start_engine(backend):
    require("dockerd" if backend == "docker" else "podman", "runc", "busybox", "unshare", "ip")
    home = Path(tempfile.mkdtemp(prefix="engine-"))  # Short, as a socket's path must be.
    (home / "containers.conf").write_text(PODMAN_CONF.format(home=home))
    (home / "daemon.json").write_text("{}")
    command = {
        "docker": f"dockerd --host unix://{home}/engine.sock --data-root {home}/data"
        f" --exec-root {home}/run --pidfile {home}/pid --config-file {home}/daemon.json"
        " --iptables=false --bridge=none --shutdown-timeout 1",
        "podman": f"podman --root {home}/data --runroot {home}/run --tmpdir {home}/tmp"
        f" system service --time 0 unix://{home}/engine.sock",
    }[backend]
    with (home / "log").open("wb") as log:
        process = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", f"ip link set lo up && exec {command}"],
            env={"PATH": os.environ["PATH"], "CONTAINERS_CONF": str(home / "containers.conf")},
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    engine = RealEngine(backend, home, process)
    try:
        deadline = time.monotonic() + 60
        while not _answers(engine):
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{backend} did not start:\n{(home / 'log').read_text()[-2000:]}")
            time.sleep(0.05)
        yield engine
    finally:
        with contextlib.suppress(httpx.TransportError):
            engine.clear()
        engine.api.close()
        process.terminate()
        process.wait()
        shutil.rmtree(home, ignore_errors=True)


def _answers(engine):
    try:
        return engine.api.get("/_ping").is_success
    except httpx.TransportError:
        return False


@functools.cache
def shared_engine(backend):
    """One for the run: pytest would set an imported fixture up again for each module."""
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(start_engine(backend))


@pytest.fixture(scope="session")
def docker():
    return shared_engine("docker")


@pytest.fixture(scope="session")
def podman():
    return shared_engine("podman")


@pytest.fixture(scope="session", params=["docker", "podman"])
def engine(request):
    return shared_engine(request.param)
