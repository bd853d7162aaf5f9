"""The key with which a controller serves TLS itself. It is made when it is first needed.

Hosts pin its certificate, so that never expires and names no address.
"""

import base64
import hashlib
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from actors.model.errors import Conflict
from actors.model.ports.link import Pins
from zoomies.private_files import write_durably

FILE = "tls-key.pem"


@dataclass(frozen=True, slots=True)
class OwnKey:
    tls: ssl.SSLContext
    certificate: str
    pins: Pins


@cache
def own_key(state_dir: Path) -> OwnKey:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    from zoomies.install.route import pin_of

    path, context = state_dir / FILE, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        if not path.exists():
            write_durably(path, _generate())
        context.load_cert_chain(path)
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
    except (OSError, ValueError) as error:
        raise Conflict(
            "state_unusable",
            f"cannot use {path} ({error}): make room if the disk is full, or restore the file. "
            "If it is deleted, every host on a private connection has to join again",
        ) from None
    text = certificate.public_bytes(Encoding.PEM).decode()
    public = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    curl_pin = f"sha256//{base64.b64encode(hashlib.sha256(public).digest()).decode()}"
    return OwnKey(context, text, Pins(pin_of(text), curl_pin))


def _generate() -> bytes:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Zoomies controller")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime(1970, 1, 1, tzinfo=UTC))  # A host's clock may be anything.
        .not_valid_after(datetime(9999, 12, 31, tzinfo=UTC))
        .sign(key, SHA256())
    )
    secret = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return secret + certificate.public_bytes(Encoding.PEM)
