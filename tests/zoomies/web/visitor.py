"""Someone signed in, who reads pages and sends forms as the pages' script does."""

import html
import re
from contextlib import asynccontextmanager
from urllib.parse import unquote

import httpx

PASSWORD = "correct horse battery"
HOSTILE = '<img src=x onerror="alert(1)">`</pre>'


class Shown:
    def __init__(self, reply):
        self.status, self.html = reply.status_code, reply.text
        self.kind = reply.headers.get("content-type")
        self.notice, self.to = (
            unquote(reply.headers.get(it, "")) for it in ("x-notice", "x-location")
        )

    @property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    @property
    def wrong(self):
        """The fields that are marked as mistakes."""
        return re.findall(r'name="([^"]+)"[^>]*aria-invalid', self.html)

    def value(self, name):
        found = re.search(
            rf'<input type="(?:text|hidden)"[^>]*name="{name}"[^>]*value="([^"]*)"', self.html
        )
        return found and html.unescape(found[1])

    @property
    def kept(self):
        """What its form sends back by itself."""
        return {it: self.value(it) for it in ("_opened", "_version", "_seen") if self.value(it)}


class Visitor:
    def __init__(self, http):
        self.http, self._csrf = http, ""

    async def enter(self, path, **fields):
        assert (await self.send(path, fields)).status == 204
        self._csrf = re.search(r'data-csrf="(\w+)"', (await self.open("/audit")).html)[1]

    async def open(self, path):
        return Shown(await self.http.get(path))

    async def send(self, path, fields=(), **more):
        data = {"_csrf": self._csrf, **dict(fields), **more}
        return Shown(await self.http.post(path, data=data, headers={"x-scripted": "1"}))

    async def preview(self, path, fields=(), **more):
        return await self.send(path, fields, _do="preview", **more)


@asynccontextmanager
async def stranger(url):
    async with httpx.AsyncClient(base_url=url, trust_env=False, verify=False, timeout=60) as http:
        yield Visitor(http)


@asynccontextmanager
async def first_visitor(link):
    url, _, token = link.partition("/welcome?token=")
    async with stranger(url) as visitor:
        await visitor.enter("/welcome", token=token, name="ada", password=PASSWORD)
        yield visitor


@asynccontextmanager
async def visitor_as(daemon, role):
    await daemon.call("POST", "/users", {"name": role, "password": PASSWORD, "role": role})
    async with stranger(daemon.url) as visitor:
        await visitor.enter("/sign-in", name=role, password=PASSWORD)
        yield visitor
