"""This program's own wheel, packed again from its installed files.

The wheel that it came from is long gone, if there ever was one. The same files give the same bytes.
"""

import base64
import hashlib
import io
import zipfile
from collections.abc import Mapping
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

PACKAGES = ("actors", "transport", "zoomies")
WHEEL = "Wheel-Version: 1.0\nGenerator: zoomies\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def own_wheel() -> tuple[str, bytes]:
    """Its file name and its content."""
    installed = distribution("zoomies")
    described = {it: installed.read_text(it) or "" for it in ("METADATA", "entry_points.txt")}
    return pack("zoomies", installed.version, own_files(), described)


def own_files() -> dict[str, bytes]:
    found = {}
    for package in PACKAGES:
        folder = Path(str(files(package)))
        for file in folder.rglob("*"):
            path = file.relative_to(folder.parent)
            if file.is_file() and not any(it.startswith((".", "__pycache__")) for it in path.parts):
                found[path.as_posix()] = file.read_bytes()
    return found


def pack(
    name: str, version: str, content: Mapping[str, bytes], described: Mapping[str, str]
) -> tuple[str, bytes]:
    info = f"{name}-{version}.dist-info"
    entries = dict(sorted(content.items()))
    entries |= {f"{info}/{it}": text.encode() for it, text in {**described, "WHEEL": WHEEL}.items()}
    record = "".join(f"{path},sha256={_hashed(it)},{len(it)}\n" for path, it in entries.items())
    entries[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, data in entries.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return f"{name}-{version}-py3-none-any.whl", packed.getvalue()


def _hashed(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
