"""The runner program: the release that GitHub offers an installation, or one that a pool pins."""

import re
from dataclasses import replace

from pydantic import TypeAdapter

from actors.model.frames import Download
from actors.model.platform import Platform, as_label
from actors.model.ports.github import Call, Need, NoProgram
from transport.github import shapes
from transport.github.exchange import read
from transport.github.scopes import Scope
from transport.github.session import Reading, Session

RELEASES = "/repos/actions/runner/releases/tags/"
_GET_RELEASE = Call(Need.REGISTER, f"GET {RELEASES}{{tag}}", False)
_OFFERED: Reading[shapes.Application, list[shapes.Application]] = Reading(
    TypeAdapter(list[shapes.Application]).validate_python, list
)


class Programs:
    def __init__(self, session: Session, scope: Scope, path: str) -> None:
        self._session, self._path = session, f"{path}/actions/runners/downloads"
        self._list = scope.on_runners(Need.REGISTER, "GET", "/downloads")

    async def find(self, platform: Platform, version: str) -> Download:
        for it in await self._session.read(self._list, self._path, _OFFERED):
            if platform.admits(Platform(as_label(it.os), as_label(it.architecture))):
                if version and f"-{version}." not in it.filename:
                    return await self._released(it, version)
                checksum, token = it.sha256_checksum or None, it.temp_download_token or None
                return Download(it.download_url, it.filename, checksum, token)
        raise NoProgram(f"GitHub has no runner program for {platform}: use another host.")

    async def _released(self, offered: shapes.Application, version: str) -> Download:
        """Only github.com has the runner's repository. A release's notes give its checksums."""
        operation = replace(self._list, call=_GET_RELEASE)
        response = await self._session.call(operation, f"{RELEASES}v{version}", None, (200, 404))
        if response.status == 200:
            release = read(_GET_RELEASE, response, shapes.Release.model_validate)
            build = re.escape(f"{offered.os}-{offered.architecture}")
            checksum = re.search(f"<!-- BEGIN SHA {build} -->([0-9a-f]{{64}})<", release.body or "")
            name = re.sub(r"\d+\.\d+\.\d+", version, offered.filename)
            for asset in release.assets:
                if checksum and asset.name == name:
                    return Download(asset.browser_download_url, name, checksum[1])
        raise NoProgram(
            f"This GitHub has no release {version} of the runner, with a checksum, for "
            f"{offered.os}-{offered.architecture}. It offers {offered.filename}: change the "
            "pool's runner_version, or clear it."
        )
