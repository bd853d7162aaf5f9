"""The pages in real Chromium, against a real controller on a thread of its own."""

import re
import shutil
from functools import partial
from pathlib import Path

import axe_playwright_python
import pytest
from anyio.from_thread import start_blocking_portal
from playwright.sync_api import expect, sync_playwright

from actors.model.frames import JoinRequest
from actors.model.host import Machine
from tests.daemon import open_daemon
from tests.machines import need
from tests.zoomies.web.visitor import HOSTILE, PASSWORD
from transport.link.client import join

QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip
AXE = Path(axe_playwright_python.__file__).with_name("axe.min.js")
PHONE = {"width": 360, "height": 740}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    need("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


class Desk:
    """A browser's page, and a way to act on the fleet behind its back."""

    def __init__(self, page, daemon, portal):
        self.page, self.daemon, self._portal = page, daemon, portal

    def do(self, act, *arguments, **keywords):
        return self._portal.call(partial(act, *arguments, **keywords))

    def queue(self, *labels, **fields):
        return self.do(self.daemon.github.queue, labels, **fields)

    def press(self, name, within=None):
        within = within or self.page
        named = {"name": name, "exact": True}
        buttons, links = within.get_by_role("button", **named), within.get_by_role("link", **named)
        self._scripted(buttons.or_(links).last).click()

    def field(self, label):
        return self._scripted(self.page.get_by_label(label, exact=True))

    def _scripted(self, control):
        """A page shows its controls before its script listens to them."""
        control.wait_for(state="attached")
        self.page.wait_for_load_state()
        return control

    def shows(self, words, where="main"):
        expect(self.page.locator(where)).to_contain_text(words)

    def faults(self):
        self.page.evaluate("() => window.axe") or self.page.evaluate(AXE.read_text())
        found = self.page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [it for it in found if it["impact"] in ("serious", "critical")]
        return [(it["id"], it["nodes"][0]["html"][:200]) for it in serious]


@pytest.fixture
def new_desk(browser, tmp_path):
    """At an empty controller. A script's error or a breach of the content policy fails the test."""
    errors = []
    with (
        start_blocking_portal("trio") as portal,
        portal.wrap_async_context_manager(open_daemon(tmp_path / "state")) as daemon,
        browser.new_context(base_url=daemon.url, permissions=["clipboard-read"]) as context,
    ):
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on("console", lambda it: "Content Security" in it.text and errors.append(it.text))
        yield Desk(page, daemon, portal)
        page.wait_for_load_state()  # Closing has no timeout, so no page is closed as it loads.
    assert not errors


@pytest.fixture
def desk(new_desk):
    """Signed in, with an installation and one host of four slots."""
    daemon = new_desk.daemon
    account = {"name": "ada", "password": PASSWORD}
    token = daemon.controller.first_link.partition("=")[2]
    assert new_desk.page.request.post("/welcome", form=account | {"token": token}).ok
    new_desk.do(daemon.install)
    new_desk.do(daemon.join)
    return new_desk


def test_the_first_run_goes_from_an_empty_controller_to_a_first_job(new_desk):
    desk, page, daemon = new_desk, new_desk.page, new_desk.daemon
    page.goto("/")
    desk.shows("open the one-time link")
    page.goto(daemon.controller.first_link)
    desk.field("Name").fill("ada")
    desk.field("Password").fill("short")
    page.keyboard.press("Enter")
    desk.shows("Must have 12 to 256 characters")
    expect(desk.field("Password")).to_be_focused()
    assert not desk.faults()
    desk.field("Password").fill(PASSWORD)
    page.keyboard.press("Enter")

    desk.press("Use a token or an App you have")
    desk.field("Organisation or repository").fill("acme")
    desk.field("Personal access token").fill(daemon.github.keys.token)
    page.get_by_text("Public repositories and GitHub Enterprise").click()
    desk.field("API URL").fill(daemon.github.url)
    desk.press("Connect")
    expect(desk.field("Webhook secret")).to_be_focused()
    page.keyboard.type(daemon.github.keys.webhook_secret)
    desk.press("Connect")
    desk.shows("Connect GitHub (done)")
    desk.do(daemon.join)
    desk.shows("Add a host (done)")
    assert not desk.faults()

    desk.press("New pool")
    desk.field("Name").fill("first")
    desk.shows("Room for 4 runners on 1 host")
    desk.press("Create pool")
    desk.shows("Created first", "#notice")
    desk.press("Overview")
    desk.press("Copy")
    assert page.evaluate("navigator.clipboard.readText()") == "runs-on: first"
    desk.queue("first", name="hello")
    desk.shows(re.compile("hello.*Running", re.S), "#jobs")
    expect(page.locator("#first-run")).to_have_count(0)

    desk.press("Sign out")
    desk.field("Name").fill("ada")
    desk.field("Password").fill(PASSWORD)
    desk.press("Sign in")
    desk.shows("Latest jobs")


def test_a_pool_is_made_and_edited(desk):
    page = desk.page
    page.goto("/pools/new#size")
    page.get_by_label("A fixed size").check()
    desk.field("CPUs").fill("3")
    desk.shows("Room for 2 runners on 1 host", "#verdict")
    desk.shows("0 to 2 runners", "#scaling > summary")
    expect(desk.field("CPUs")).to_be_focused()
    page.locator("#name > summary").click()
    desk.press("Create pool")
    expect(desk.field("Name")).to_be_focused()
    desk.shows("1 to fix", "#name > summary")
    page.keyboard.type("builds\n")

    desk.press("Edit")
    expect(page.get_by_role("button", name="Save changes")).to_be_disabled()
    expect(page.locator("details[open]")).to_have_count(0)
    desk.press("Size")
    desk.field("CPUs").fill("30")
    desk.shows("Edited", "#size > summary")
    desk.shows("No connected host can run this pool yet", "#verdict")
    desk.press("Save changes")
    expect(page.locator("#question")).to_be_focused()
    desk.do(desk.daemon.call, "PATCH", "/pools/builds", {"priority": 5})
    desk.press("Save anyway")
    desk.shows("priority is now 5")
    desk.press("Save my changes")
    desk.shows("Saved builds", "#notice")
    pool = desk.daemon.fleet.snapshot.pool("builds")
    assert (pool.resources.cpus, pool.max_runners, pool.priority) == (30, 2, 5)


def test_a_host_is_added_adjusted_and_cordoned_by_keyboard(desk):
    page, keys = desk.page, desk.page.keyboard
    page.goto("/hosts/new")
    desk.field("Labels").fill("gpu=true")
    desk.field("Capacity").fill("2")
    keys.press("Enter")
    expect(page.locator("#command")).to_be_focused()
    token = re.search(r"zoojoin_\w+", page.locator("#command pre").first.inner_text())[0]
    machine = Machine(cpus=16, memory_mb=65536)
    desk.do(join, desk.daemon.url, JoinRequest(token=token, name="gpu-box", machine=machine))
    desk.shows("Joined as gpu-box", "#tokens")
    desk.shows(token)

    page.goto("/hosts")
    page.get_by_label("Actions for gpu-box").focus()
    for key in ("Enter", "Tab", "Enter"):
        keys.press(key)
    expect(desk.field("Capacity")).to_be_focused()
    for key in ("Shift+Tab", "Enter"):  # Set to recommendations.
        keys.press(key)
    desk.shows("It would have 7 slots", "dialog")
    for key in ("Tab", "Enter"):
        keys.press(key)
    desk.shows("0 of 7 in use", "article:has-text('gpu-box')")

    page.get_by_label("Actions for one").focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Tab", "Enter"):
        keys.press(key)
    desk.shows("Cordoned", "article[aria-label=one] .badge")
    expect(page.get_by_label("Actions for one")).to_be_focused()
    assert desk.daemon.fleet.snapshot.host("one").cordoned


def test_a_stuck_job_is_explained_and_its_fix_is_one_step_away(desk):
    page = desk.page
    desk.do(desk.daemon.pool)
    desk.do(desk.daemon.call, "POST", "/hosts/one/cordon", {"cordoned": True})
    page.goto("/jobs")
    desk.queue("ci", name=HOSTILE)
    desk.press(HOSTILE)
    desk.shows("1 cordoned", "#why")
    desk.shows("ncordon", "#why .note")
    desk.do(desk.daemon.call, "POST", "/hosts/one/cordon", {"cordoned": False})
    desk.shows("Running", "dialog")
    page.locator("dialog a[href^='/runners/']").click()
    desk.shows(f"Running job: {HOSTILE}", "#log")

    stuck = desk.queue("self-hosted", "gpu", name="train")
    desk.press("Jobs")
    desk.press("train")
    desk.press("Make a pool for it")
    desk.field("Name").fill("trainers")
    desk.press("Create pool")
    desk.shows("Created trainers", "#notice")
    assert desk.do(desk.daemon.job_is, stuck, "in_progress")["pool"] == "trainers"


def test_a_live_update_keeps_focus_typing_and_what_is_open(desk):
    page = desk.page
    page.goto("/hosts")
    page.get_by_text("Details").click()
    desk.field("Name or label").press_sequentially("o")
    desk.do(desk.daemon.join, "another")
    desk.shows("another")
    page.keyboard.type("ne")
    expect(page.locator("article")).to_have_count(1)
    expect(desk.field("Name or label")).to_have_value("one")
    expect(page.get_by_text("CPU committed")).to_be_visible()

    page.goto("/settings")
    desk.field("Interval").fill("42")
    desk.do(desk.daemon.call, "PATCH", "/settings", {"scheduler.host_throttling": False})
    desk.shows("1", "#places .badge")
    page.keyboard.type("s\n")
    desk.shows("Settings saved", "#notice")
    scheduler = desk.daemon.fleet.snapshot.settings.scheduler
    assert (scheduler.interval, scheduler.host_throttling) == (42, False)
    expect(desk.field("Host throttling")).not_to_be_checked()


def test_axe_finds_no_serious_fault_and_no_page_is_wider_than_a_phone(desk):
    page, daemon = desk.page, desk.daemon
    desk.do(daemon.pool, docker_mode="dind", size_from_profile=True, max_runners=9)
    desk.do(daemon.call, "POST", "/routes", {"name": "linux", "members": ["ci", "far"]})
    job = desk.do(daemon.job_is, desk.queue("ci", name="long" * 40), "in_progress")
    paths = [
        "/", "/problems", "/hosts", "/hosts/one", "/hosts/new", "/hosts/one/adjust", "/pools",
        "/pools/ci", "/pools/ci/edit", "/runners", f"/runners/{job['runner']}", "/jobs",
        f"/jobs/{job['id']}", "/routes", "/scaling", "/audit", "/installations", "/settings",
        "/settings/access", "/sign-in",
    ]  # fmt: skip
    wrong = {}
    for number, path in enumerate(paths):
        page.emulate_media(color_scheme=("light", "dark")[number % 2])
        page.set_viewport_size(PHONE)
        page.goto(path)
        page.evaluate(
            "document.querySelectorAll('details:not(.menu)').forEach(it => it.open = true)"
        )
        too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
        page.set_viewport_size({"width": 1280, "height": 800})
        if faults := desk.faults() + ["too wide"] * too_wide:
            wrong[path] = faults
    assert not wrong
