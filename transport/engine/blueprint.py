"""A runner's containers and volumes, as the engine is asked for them. Nothing here calls it."""

import io
import json
import tarfile
from dataclasses import dataclass
from pathlib import PurePosixPath

from actors.model.frames import CacheMount, Launch, Workload
from actors.model.runner import Limits
from transport.engine.client import Json
from transport.engine.daemon import MB
from transport.engine.terms import (
    CONFIG_FLAGS,
    ENROLMENT_TOKEN,
    STOP_GRACE,
    environment,
    plain,
    proxies,
    to_record,
    trusting,
)

HOME = "/home/runner"
WORK = f"{HOME}/_work"
EXTERNALS = f"{HOME}/externals"
CACHE = "/opt/zoomies-cache"
LOGINS = "/opt/zoomies-docker"
AUTHORITIES = "/opt/zoomies-ca.pem"
IMAGE_STORE = "/var/lib/docker"
SOCKET = "/var/run/docker.sock"
DOCKER_GROUP = "123"  # The group `docker` in GitHub's image.
MTU_OPTION = "com.docker.network.driver.mtu"
CPU_PERIOD = 100_000
DOCKER_WAIT = 120.0
CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETGID", "SETUID", "KILL"]

OWNER = "io.zoomies.owner"
RUNNER = "io.zoomies.runner"
WORKLOAD = "io.zoomies.workload"
ROLE = "io.zoomies.role"
CACHE_SOURCE = "io.zoomies.cache"
CACHE_LIMIT = "io.zoomies.cache-limit"

# The agent reads the log, so it cannot be left to a default driver that keeps none.
_LOG = {"Type": "json-file", "Config": {"max-size": "100m", "max-file": "2"}}


def container_name(owner: str, runner_id: str, part: str = "") -> str:
    return plain(f"zoomies-{owner}-{runner_id}{part and '-'}{part}")


def labels(owner: str, workload: Workload) -> dict[str, str]:
    allocation = workload.allocation
    return {
        OWNER: owner,
        RUNNER: workload.id,
        WORKLOAD: to_record(workload),
        "io.zoomies.cpus": f"{allocation.given.cpus / 100:g}",
        "io.zoomies.memory-mb": str(allocation.given.memory_mb),
        "io.zoomies.limits-from": allocation.source,
    }


def resources(limits: Limits) -> Json:
    found: Json = {}
    if limits.cpus:
        found |= {"CpuPeriod": CPU_PERIOD, "CpuQuota": limits.cpus * CPU_PERIOD // 100}
    if limits.memory_mb:
        with_swap = limits.memory_mb + limits.swap_mb
        found |= {"Memory": limits.memory_mb * MB, "MemorySwap": with_swap * MB}
    return found


def cache_source(cache: CacheMount) -> str:
    """A folder's path, or a volume's name."""
    if cache.source.startswith("/"):
        return str(PurePosixPath(cache.source, plain(cache.key)))
    return plain(f"{cache.source or 'zoomies-cache'}-{cache.key}")


@dataclass(frozen=True, slots=True)
class Blueprint:
    owner: str
    launch: Launch
    work_folder: str = ""  # On the host. Empty keeps the work folder with the container.
    host_socket: tuple[str, int] | None = None  # Its path and its group.
    logins: dict[str, Json] | None = None
    authorities: bytes = b""

    def name(self, part: str = "") -> str:
        return container_name(self.owner, self.launch.workload.id, part)

    @property
    def paired(self) -> bool:
        return self.launch.docker_mode == "dind"

    @property
    def docker_wait(self) -> float:
        return self.launch.docker_wait or DOCKER_WAIT

    def volumes(self) -> list[Json]:
        """What the two containers of a pair share."""
        options: dict[str, Json] = {"socket": {}, "externals": {}} if self.paired else {}
        if self.paired and (size := self.launch.workload.folders.work):
            # A container's own tmpfs is private to it. A volume's is mounted once, for both.
            options["work"] = {"type": "tmpfs", "device": "tmpfs", "o": _scratch(size)}
        elif self.paired and not self.work_folder:
            options["work"] = {}
        tags = labels(self.owner, self.launch.workload)
        return [{"Name": self.name(k), "Labels": tags, "DriverOpts": v} for k, v in options.items()]

    def runner(self, image_id: str) -> Json:
        launch, folders = self.launch, self.launch.workload.folders
        env, binds, groups = environment(launch), self._shared_binds(), []
        sizes = {"/tmp": folders.tmp, WORK: 0 if self.paired else folders.work}
        host = self._host(launch.workload.allocation.runner) | {
            "CapDrop": ["ALL"],
            "CapAdd": CAPABILITIES,
            "Tmpfs": {path: _scratch(size) for path, size in sizes.items() if size},
        }
        if launch.run_as_root:
            env["RUNNER_ALLOW_RUNASROOT"] = "1"
        if self.paired:
            # The engine fills an empty volume from the image, which gives the sidecar its copy.
            binds.append(f"{self.name('externals')}:{EXTERNALS}")
            groups.append(DOCKER_GROUP)
            host["NetworkMode"] = f"container:{self.name('sidecar')}"
            env["RUNNER_WAIT_FOR_DOCKER_IN_SECONDS"] = f"{self.docker_wait:.0f}"
        if self.host_socket:
            binds.append(f"{self.host_socket[0]}:{SOCKET}")
            groups.append(str(self.host_socket[1]))
        if launch.docker_mode != "none":
            env["DOCKER_HOST"] = f"unix://{SOCKET}"
        if self.logins:
            env.setdefault("DOCKER_CONFIG", LOGINS)
        if self.authorities:
            env = trusting(AUTHORITIES) | env
        enrol = f"./config.sh {CONFIG_FLAGS} && unset {ENROLMENT_TOKEN} && exec {HOME}/run.sh"
        return {
            "Image": image_id,
            "Entrypoint": ["/bin/sh", "-c", enrol] if launch.enrolment else [f"{HOME}/run.sh"],
            "WorkingDir": HOME,
            "User": "0:0" if launch.run_as_root else "runner",
            "Env": [f"{name}={value}" for name, value in env.items()],
            "Labels": self._labels("runner"),
            "StopSignal": "SIGINT",
            "StopTimeout": STOP_GRACE,
            "HostConfig": host | {"Binds": binds, "GroupAdd": groups},
        }

    def sidecar(self, image_id: str, mtu: int, mirrors: tuple[str, ...]) -> Json:
        workload = self.launch.workload
        # Naming `dockerd` keeps the image's entrypoint from adding a TCP port.
        command = ["dockerd", f"--host=unix://{SOCKET}", f"--group={DOCKER_GROUP}"]
        if mtu:
            command += [f"--mtu={mtu}", f"--default-network-opt=bridge={MTU_OPTION}={mtu}"]
        command += [f"--registry-mirror={mirror}" for mirror in mirrors]
        env = proxies(environment(self.launch)) | {"DOCKER_TLS_CERTDIR": ""}
        store = f"rw,exec,suid,dev,mode=0710,size={workload.folders.daemon}m"
        return {
            "Image": image_id,
            "Cmd": command,
            "Env": [f"{name}={value}" for name, value in env.items()],
            "Labels": self._labels("sidecar"),
            "HostConfig": self._host(workload.allocation.sidecar)
            | {
                "Privileged": True,
                "Binds": [*self._shared_binds(), f"{self.name('externals')}:{EXTERNALS}:nocopy"],
                "Tmpfs": {IMAGE_STORE: store} if workload.folders.daemon else {},
            },
        }

    def furnishing(self) -> bytes | None:
        """A tar to unpack in the runner before it starts, since a new volume belongs to root."""
        on_disk = not self.launch.workload.folders.work and (self.paired or self.work_folder)
        wanted = {WORK: on_disk, CACHE: self.launch.cache, LOGINS: self.logins}
        if not (any(wanted.values()) or self.authorities):
            return None
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
            for path in filter(wanted.get, wanted):
                entry = tarfile.TarInfo(path.lstrip("/"))
                entry.type, entry.mode = tarfile.DIRTYPE, 0o777
                tar.addfile(entry)
            if self.logins:
                content = json.dumps({"auths": self.logins}).encode()
                entry = tarfile.TarInfo(f"{LOGINS}/config.json".lstrip("/"))
                entry.size, entry.mode = len(content), 0o666
                tar.addfile(entry, io.BytesIO(content))
            if self.authorities:
                entry = tarfile.TarInfo(AUTHORITIES.lstrip("/"))
                entry.size = len(self.authorities)
                tar.addfile(entry, io.BytesIO(self.authorities))
            end = archive.tell() + 2 * tarfile.BLOCKSIZE
        # Podman stops reading at the two blocks that end a tar, and may fail on padding after them.
        return archive.getvalue()[:end]

    def _shared_binds(self) -> list[str]:
        """Mounted at the same path in both containers, since the daemon resolves a job's binds."""
        binds = [f"{self.name('socket')}:/var/run:nocopy"] if self.paired else []
        if self.work_folder:
            binds.append(f"{self.work_folder}:{WORK}:z")
        elif self.paired:
            binds.append(f"{self.name('work')}:{WORK}:nocopy")
        if self.launch.cache:
            binds.append(f"{cache_source(self.launch.cache)}:{CACHE}:z")
        return binds

    def _host(self, limits: Limits) -> Json:
        # -1 is no limit. Left out, Podman would apply a default of its own.
        return resources(limits) | {"PidsLimit": self.launch.pids_limit or -1, "LogConfig": _LOG}

    def _labels(self, role: str) -> dict[str, str]:
        found = labels(self.owner, self.launch.workload) | {ROLE: role}
        if cache := self.launch.cache:
            found |= {CACHE_SOURCE: cache_source(cache), CACHE_LIMIT: str(cache.size_limit)}
        return found


def sweeper(image_id: str, tags: dict[str, str], path: PurePosixPath) -> Json:
    """Deletes, as the engine's root, what a job wrote and the agent's account may not touch."""
    return {
        "Image": image_id,
        "Entrypoint": ["rm", "-rf", f"/swept/{path.name}"],
        "User": "0:0",
        "Labels": {key: tags[key] for key in (OWNER, RUNNER, WORKLOAD)} | {ROLE: "sweeper"},
        "HostConfig": {
            "Binds": [f"{path.parent}:/swept:z"],
            "NetworkMode": "none",
            "CapDrop": ["ALL"],
            "CapAdd": ["DAC_OVERRIDE", "FOWNER"],
        },
    }


def _scratch(size_mb: int) -> str:
    return f"rw,exec,nosuid,nodev,mode=1777,size={size_mb}m"
