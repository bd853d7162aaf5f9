"""Runners that register themselves, and the CAs that runners are given."""

# ruff: noqa: F401, F811 (Fixtures are imported.)
import io
import tarfile
from dataclasses import replace

import pytest

from actors.model.frames import Enrolment
from actors.model.runner import Exit
from tests.engines import engine
from tests.transport.engine.launches import JOB, agent_on, launch, run
from tests.transport.engine.test_processes import github, state, tarball
from transport.engine.blueprint import Blueprint
from transport.engine.processes import ProcessEngine

ENROLMENT = Enrolment("https://github.invalid/acme", "hush-hush", ("ci", "linux"), "zoomies")
CONFIG = """#!/bin/sh
echo "$* $ACTIONS_RUNNER_INPUT_LABELS $ACTIONS_RUNNER_INPUT_RUNNERGROUP"
[ "$ACTIONS_RUNNER_INPUT_TOKEN" = hush-hush ] || exit 4
"""
# One stream, because an engine keeps no order between two. In a container the job has no parent.
SNOOP = """exec 2>&1; cat "$SSL_CERT_FILE"
cat /proc/$$/environ /proc/$PPID/environ | tr "\\0" "\\n"; exit 3"""
CONFIGURED = "--unattended --no-default-labels --disableupdate ci,linux zoomies"


@pytest.fixture
def ca_file(tmp_path):
    (tmp_path / "ca.pem").write_text("a private CA\n")
    return str(tmp_path / "ca.pem")


async def check(agent, order):
    ended, lines = await run(agent, replace(order, enrolment=ENROLMENT))
    assert (ended, lines[:2]) == (Exit(3), [CONFIGURED, "a private CA"])
    assert any(it.startswith("NODE_EXTRA_CA_CERTS=") for it in lines)
    assert not [it for it in lines if "hush-hush" in it or "JITCONFIG" in it]
    refused = replace(order, enrolment=replace(ENROLMENT, token="wrong"))
    assert await run(agent, refused) == (Exit(4), [CONFIGURED])


async def test_a_process_is_configured_first_and_its_job_finds_the_ca_but_no_token(
    github, state, ca_file
):
    github.body = tarball({"./run.sh": JOB, "./config.sh": CONFIG})
    await check(ProcessEngine("host_1", state / "work", state, ca_file), github.launch(SNOOP))


async def test_a_container_is_configured_first_and_its_job_finds_the_ca_but_no_token(
    engine, tmp_path, ca_file
):
    image = engine.image(JOB, files={"home/runner/config.sh": CONFIG})
    async with agent_on(engine, tmp_path, ca_file=ca_file) as agent:
        await check(agent, launch(engine.backend, image, job=SNOOP))


def test_what_is_copied_into_a_container_has_no_padding_for_podman_to_fail_on():
    archive = Blueprint("host_1", launch("podman"), authorities=b"a private CA").furnishing()
    header, content, end = 512, 512, 1024
    assert archive[header + content :] == bytes(end)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        assert [tar.extractfile(it).read() for it in tar] == [b"a private CA"]
