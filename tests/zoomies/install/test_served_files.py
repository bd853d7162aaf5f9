"""The wheel and the bundle that a controller serves."""

import hashlib
import io
import zipfile

import trio

from zoomies.install import bundle, releases, wheel
from zoomies.install.route import Route


def tiny(name, files, *requires):
    text = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    text += "".join(f"Requires-Dist: {it}\n" for it in requires)
    return wheel.pack(name, "1.0", files, {"METADATA": text})


async def test_the_wheel_is_served_to_anyone_with_its_checksum_and_nothing_else_is(daemon):
    checksum, name = (await daemon.http.get("/install/checksums.txt")).text.split()
    content = (await daemon.http.get(f"/install/{name}")).content
    assert hashlib.sha256(content).hexdigest() == checksum
    paths = zipfile.ZipFile(io.BytesIO(content)).namelist()
    assert {"zoomies/install/install.ps1", "actors/fleet.py", "transport/py.typed"} <= set(paths)
    assert not [it for it in paths if it.endswith(".pyc")]
    assert "PRIVATE" not in (await daemon.http.get("/install/certificate.pem")).text
    for path in ("tls-key.pem", "..%2Fadmin-token", "%2E%2E/tls-key.pem"):
        assert (await daemon.http.get(f"/install/{path}")).status_code == 404


def test_the_same_files_give_the_same_wheel():
    assert tiny("a", {"a.py": b"", "b.py": b"1"}) == tiny("a", {"b.py": b"1", "a.py": b""})


async def test_a_bundle_installs_where_there_is_no_index(daemon, tmp_path, monkeypatch):
    own = tiny("zoomies", {"zoomies/cli/agent.py": b"import needed"}, "needed")
    name, needed = tiny("needed", {"needed.py": b""})
    (index := tmp_path / "index").mkdir()
    (index / name).write_bytes(needed)
    listed = f"{hashlib.sha256(own[1]).hexdigest()}  {own[0]}\n".encode()
    monkeypatch.setattr(bundle, "own_wheel", lambda: own)
    served = {own[0]: own[1], "checksums.txt": listed}
    monkeypatch.setattr("zoomies.api.downloads._own_files", lambda: served)
    offline = {"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "HOME": str(tmp_path)}
    ran = await daemon.cli("bundle", "--json", **offline, PIP_FIND_LINKS=str(index))
    assert (ran.status, ran.out) == (0, f'["{name}"]\n'), ran.err

    for key, value in (offline | {"ZOOMIES_ROOT": str(tmp_path), "PIP_FIND_LINKS": ""}).items():
        monkeypatch.setenv(key, value)

    def install():
        with releases.installing():
            return releases.fetch_release(route, releases.read_offer(route))

    route = Route(daemon.url)
    scripts = await trio.to_thread.run_sync(install)
    assert list(scripts.parent.glob("lib/*/site-packages/needed.py"))
