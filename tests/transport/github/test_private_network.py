"""A GitHub behind a proxy and a private CA, both on loopback."""

import datetime
import ipaddress
import ssl
import time
from contextlib import asynccontextmanager, suppress
from functools import partial
from urllib.parse import urlsplit

import pytest
import trio
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from actors.model.ports.github import Unavailable
from actors.runtime import set_clock
from tests.transport.github.clients import ObedientPacer
from transport.github.rest import RestGitHub
from transport.github.wire import open_wire
from zoomies.sim.github import StandInGitHub
from zoomies.sim.github.server import open_server


def certificate(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=private")
    today, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    here = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, today - day, today + day)
    signed = builder.add_extension(here, False).sign(key, hashes.SHA256())
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    private = key.private_bytes(pem, form, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)
    return str(path)


async def splice(port, near):
    async def pour(source, sink):
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            async for chunk in source:
                await sink.send_all(chunk)
        both.cancel_scope.cancel()

    async with await trio.open_tcp_stream("127.0.0.1", port) as far, trio.open_nursery() as both:
        both.start_soon(pour, near, far)
        both.start_soon(pour, far, near)


@asynccontextmanager
async def private_network(pem):
    """Yields the stand-in, the proxy's URL, and the tunnels that the proxy was asked for."""
    set_clock(time.time())
    github, tunnels, tls = StandInGitHub(), [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)

    async def tunnel(stream):
        tunnels.append(await stream.receive_some())
        await stream.send_all(b"HTTP/1.1 200 OK\r\n\r\n")
        await splice(secure, stream)

    async def listen(handler):
        (listener,) = await nursery.start(partial(trio.serve_tcp, handler, 0, host="127.0.0.1"))
        return listener.socket.getsockname()[1]

    async with open_server(github) as server, trio.open_nursery() as nursery:
        plain = urlsplit(server.url).port
        secure = await listen(lambda it: splice(plain, trio.SSLStream(it, tls, server_side=True)))
        github.url = f"https://127.0.0.1:{secure}"
        yield github, f"http://127.0.0.1:{await listen(tunnel)}", tunnels
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize(("no_proxy", "trusted"), [("", True), ("127.0.0.1", True), ("", False)])
async def test_the_proxy_and_the_ca_reach_every_call_with_tls_checks_on(
    tmp_path, monkeypatch, no_proxy, trusted
):
    pem = certificate(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", pem if trusted else certificate(tmp_path / "other.pem"))
    async with private_network(pem) as (github, proxy, tunnels):
        monkeypatch.setenv("https_proxy", proxy)
        monkeypatch.setenv("no_proxy", no_proxy or "other.invalid")
        async with open_wire() as send:
            client = RestGitHub(github.installation(app=True), ObedientPacer(), send)
            if trusted:
                await client.register("a", ["x"], 1)
                assert await client.sets.named("a") == 1
            else:
                with pytest.raises(Unavailable, match="SSL_CERT_FILE"):
                    await client.register("a", ["x"], 1)
    assert (bool(tunnels), bool(github.calls)) == (not no_proxy, trusted)
