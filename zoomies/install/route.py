"""How a machine reaches its controller, and whom it believes to be that controller.

A private join token ends in the SHA-256 of the controller's own certificate. The certificate is
fetched with nothing secret sent, checked against that pin, and is then the only one trusted.
"""

import hashlib
import http.client
import ipaddress
import re
import ssl
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from actors.model.errors import Invalid, Refused
from transport.link.protocol import REPORT_PATH
from zoomies.install.pipe import relay

CERTIFICATE_PATH = "/install/certificate.pem"
LARGEST_DOWNLOAD = 200 << 20


@dataclass(frozen=True, slots=True)
class Route:
    url: str
    trusted: str = ""  # Certificates as PEM, in place of the system's.
    pinned: bool = False  # `trusted` is the controller's own, whatever name it is reached by.
    insecure: bool = False
    via: str = ""

    def tls(self) -> ssl.SSLContext | None:
        """None leaves it to the system's authorities."""
        if not (self.trusted or self.insecure):
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = bool(self.trusted) and not self.pinned
        if self.trusted:
            context.load_verify_locations(cadata=self.trusted)
        else:
            context.verify_mode = ssl.CERT_NONE
        return context

    @contextmanager
    def opened(self) -> Iterator[str]:
        """The URL to call, for as long as the block lasts."""
        address = urlsplit(self.url)
        if not (self.pinned or self.insecure):
            if self.via:
                raise Invalid("needs a private join token, which pins the far end", "--via")
            if address.scheme == "http" and not is_loopback(address.hostname or ""):
                raise Invalid(
                    f"{self.url} is plain HTTP to another machine, where anyone on the way could "
                    "read this host's credential. Use a private join token (`zoomies hosts "
                    "join-token create --private`) or an https address, or else add --insecure"
                )
        if not self.via:
            yield self.url
            return
        with relay(self.via) as port:
            yield address._replace(netloc=f"127.0.0.1:{port}").geturl()

    def _get(self, path: str, most: int, headers: dict[str, str]) -> tuple[int, bytes]:
        """It follows no redirect."""
        with self.opened() as url:
            opener = urllib.request.OpenerDirector()
            opener.add_handler(urllib.request.HTTPHandler())
            opener.add_handler(urllib.request.HTTPSHandler(context=self.tls()))
            if not is_loopback(urlsplit(url).hostname or ""):
                opener.add_handler(urllib.request.ProxyHandler())
            try:
                request = urllib.request.Request(url + path, headers=headers)
                with opener.open(request, timeout=60) as reply:
                    return reply.status, bytes(reply.read(most + 1))
            except (OSError, ValueError, http.client.HTTPException) as error:
                raise self._unreachable(getattr(error, "reason", None) or error) from None

    def refuses(self, agent_token: str) -> bool:
        """The controller checks the credential before the method, so this reports nothing."""
        return self._get(REPORT_PATH, 0, {"Authorization": f"Bearer {agent_token}"})[0] == 401

    def fetch(self, path: str, most: int = LARGEST_DOWNLOAD) -> bytes:
        """It sends no credential."""
        status, body = self._get(path, most, {})
        if status != 200 or len(body) > most:
            raise Refused(
                "unexpected_reply",
                f"{self.url}{path} did not answer as a Zoomies controller does (HTTP {status}): "
                "check the address, and any proxy in between",
            )
        return body

    def _unreachable(self, cause: object) -> Refused:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Refused(
                "untrusted",
                f"the certificate at {self.url} is not trusted ({cause.verify_message}): use a "
                "private join token (`zoomies hosts join-token create --private`), or name its "
                "authority with --ca-file",
            )
        fix = "the --via command" if self.via else "the address, and that it listens there"
        return Refused(
            "unreachable", f"cannot reach the controller at {self.url} ({cause}): check {fix}"
        )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def pin_of(certificate: str) -> str:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()


def with_tls(url: str) -> str:
    """The controller answers TLS on the port where it answers plain HTTP."""
    address = urlsplit(url)
    port = ":80" if address.scheme == "http" and not address.port else ""
    return address._replace(scheme="https", netloc=address.netloc + port).geturl()


def checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    shape = re.fullmatch(r"https?://(\[[\da-fA-F:.]+\]|[\w.-]+)(:\d{1,5})?(/[\w./~-]*)?", url, re.A)
    try:
        if shape and urlsplit(url).port != 0:
            return url
    except ValueError:
        pass
    raise Invalid(f"{url!r} is not a controller's address: write it like https://HOST:8080")


def find_route(
    url: str, token: str, ca_file: Path | None = None, insecure: bool = False, via: str = ""
) -> Route:
    """Raises `Refused` for a wrong pin, before anything secret has left this machine."""
    url, pin = checked_url(url), token.strip().partition(".")[2]
    if not pin:
        return Route(url, _authorities(ca_file) if ca_file else "", False, insecure, via)
    if not re.fullmatch(r"[0-9a-f]{64}", pin):
        raise Invalid("the join token is cut short or mistyped: copy the whole of it again")
    unproven = Route(with_tls(url), insecure=True, via=via)
    try:
        # Decoded and encoded again, so that nothing beside the pinned certificate is kept.
        offered = ssl.PEM_cert_to_DER_cert(unproven.fetch(CERTIFICATE_PATH, 1 << 16).decode())
    except ValueError:
        offered = b""
    certificate = ssl.DER_cert_to_PEM_cert(offered)
    if pin_of(certificate) != pin:
        raise Refused(
            "wrong_pin",
            f"the key at {unproven.url} is not the one that this join token pins, so the token was "
            "not sent: check the address and the token, and that nothing in between ends TLS",
        )
    return replace(unproven, trusted=certificate, pinned=True, insecure=False)


def _authorities(file: Path) -> str:
    try:
        text = file.read_text("ascii", "ignore")
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=text)
    except (OSError, ValueError) as error:
        raise Invalid(f"cannot read PEM certificates from {file} ({error})", "--ca-file") from None
    return text
