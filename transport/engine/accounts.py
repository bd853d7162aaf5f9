"""Whose a runner's processes are, and which processes are a runner's.

A root agent gives each runner a user id of its own. That keeps jobs from one another and from
the agent, and names every process that a job left. Any other agent goes by a variable that
they inherit. Neither way stores a process id, so a reused one is never signalled.
"""

import contextlib
import os
import secrets
import stat
from collections.abc import Collection
from pathlib import Path

import psutil

from actors.model.ports.machine import EngineError

MARK = "RUNNER_INSTALL_DIR"
# Ranges that neither useradd, subordinate ids nor systemd hand out. The low one is for a
# user namespace, which seldom maps more than 65,536 ids.
HIGH_IDS = range(1_879_048_192, 2_147_352_576)
LOW_IDS = range(60_706, 61_184)


def jobs_share_account() -> bool:
    return os.name == "nt" or os.geteuid() != 0


def unused_id(reserved: Collection[int]) -> int:
    import grp
    import pwd

    mapping = Path("/proc/self/uid_map")
    whole = not mapping.exists() or int(mapping.read_text().split()[2]) >= HIGH_IDS.stop
    taken = {
        *reserved,
        *(it.pw_uid for it in pwd.getpwall()),
        *(it.gr_gid for it in grp.getgrall()),
    }
    if not whole:
        taken |= {it.info["uids"].real for it in psutil.process_iter(["uids"]) if it.info["uids"]}
    for _ in range(1000):
        if (uid := secrets.choice(HIGH_IDS if whole else LOW_IDS)) not in taken:
            return uid
    raise EngineError("no user id is free for another runner; lower this host's capacity")


def hand_over(folder: Path, uid: int) -> None:
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            os.lchown(Path(parent, name), uid, uid)
    os.chown(folder, uid, uid)


def check_reachable(folder: Path) -> None:
    for step in (folder, *folder.parents):
        if not step.stat().st_mode & stat.S_IXOTH:
            raise EngineError(
                f"jobs run as an unprivileged account, which cannot pass through {step} to reach "
                f"the work folder; run `chmod o+x {step}`, or set agent.work_dir elsewhere"
            )


def family(home: Path) -> list[psutil.Process]:
    """The live processes of the runner that is installed in `home`."""
    try:
        uid = home.lstat().st_uid
    except FileNotFoundError:
        return []
    private = uid != os.geteuid() and (uid in HIGH_IDS or uid in LOW_IDS)
    sessions: dict[psutil.Process, int] = {}
    marked = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.uids().real == uid and process.status() != psutil.STATUS_ZOMBIE:
                sessions[process] = os.getsid(pid)
                if private or process.environ().get(MARK) == str(home):
                    marked.add(sessions[process])
    return [process for process, session in sessions.items() if session in marked]
