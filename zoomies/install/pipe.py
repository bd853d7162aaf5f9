"""Carries connections over a command's standard input and output, as `ssh -W` offers them.

The near end is a loopback port, so any HTTP client can use it. TLS runs through it end to end.
"""

import os
import shlex
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from shutil import which

from actors.model.errors import Invalid

CHUNK = 1 << 16
MOST_PIPES = 16
LAST_WORDS = 2.0  # How long a command has to end by itself, once its connection has.


@contextmanager
def relay(command: str) -> Iterator[int]:
    """Gives the port. Each connection to it runs the command once."""
    try:
        words = shlex.split(command, posix=os.name == "posix")
    except ValueError as error:
        raise Invalid(f"cannot be read as a command: {error}", "--via") from None
    if not words or not which(words[0].strip('"')):
        raise Invalid(f"{command!r} does not start with a program on this machine", "--via")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        start = words if os.name == "posix" else command
        threading.Thread(target=_accept, args=(listener, start), daemon=True).start()
        try:
            yield listener.getsockname()[1]
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)


def _accept(listener: socket.socket, command: list[str] | str) -> None:
    places = threading.Semaphore(MOST_PIPES)

    def carry(connection: socket.socket) -> None:
        try:
            with connection:
                _carry(connection, command)
        except OSError as error:
            print(f"the --via command could not be run: {error}", file=sys.stderr)
        finally:
            places.release()

    with suppress(OSError):  # The listener was closed.
        while places.acquire():
            threading.Thread(target=carry, args=(listener.accept()[0],), daemon=True).start()


def _carry(connection: socket.socket, command: list[str] | str) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    answers = process.stdout

    def inward() -> None:
        with answers, suppress(OSError):
            while chunk := os.read(answers.fileno(), CHUNK):
                connection.sendall(chunk)
            connection.shutdown(socket.SHUT_RDWR)

    threading.Thread(target=inward, daemon=True).start()
    with suppress(OSError), process.stdin:
        while chunk := connection.recv(CHUNK):
            process.stdin.write(chunk)
            process.stdin.flush()
    try:
        process.wait(LAST_WORDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
