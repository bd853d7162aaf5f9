"""A real PostgreSQL server of the tests' own, in a scratch folder and on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

PASSWORD = "pg-hunter2"
ACCOUNT = {"user": "nobody"} if os.geteuid() == 0 else {}  # The server refuses to run as root.


def free_port():
    """It is left in TIME_WAIT, so for a minute only a server that names it can get it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return listener.getsockname()[1]


def unavailable(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


class Server:
    def __init__(self, programs, home):
        self._programs, self._home, self.port = programs, home, free_port()
        self.url = self.url_at(self.port)
        (home / "password").write_text(PASSWORD)
        if ACCOUNT:
            shutil.chown(home, **ACCOUNT)
        options = "-D data -U zoomies --pwfile password -A password -E UTF8 --no-locale --no-sync"
        command = [programs / "initdb", *options.split()]
        subprocess.run(command, cwd=home, check=True, stdout=subprocess.DEVNULL, **ACCOUNT)

    @staticmethod
    def url_at(port):
        return f"postgresql://zoomies:{PASSWORD}@127.0.0.1:{port}/postgres"

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        command = [self._programs / "postgres", *options.split()]
        with (self._home / "log").open("a") as log:
            self._process = subprocess.Popen(command, cwd=self._home, stderr=log, **ACCOUNT)
        while True:
            try:
                return self.run("SELECT 1")
            except psycopg.OperationalError:
                assert self._process.poll() is None, (self._home / "log").read_text()
                time.sleep(0.05)

    def crash(self):
        """With no checkpoint, so that the next start has to recover."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def run(self, statement):
        with psycopg.connect(self.url, autocommit=True) as session:
            cursor = session.execute(statement)
            return cursor.fetchall() if cursor.description else None


@contextmanager
def start_postgres():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not (initdb := shutil.which("initdb") or (debian and debian[-1])):
        unavailable("PostgreSQL's server")
    with tempfile.TemporaryDirectory(prefix="postgres-") as home:
        server = Server(Path(initdb).resolve().parent, Path(home))
        server.start()
        try:
            yield server
        finally:
            server.crash()


@pytest.fixture(scope="session")
def postgres_server():
    with start_postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The server, with its database empty."""
    postgres_server.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres_server
