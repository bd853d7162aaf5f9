import json
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.model.errors import Invalid
from transport.github.webhooks import MAX_BODY, parse, signed_by

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
STAMP = "2026-01-02T03:04:05Z"


def body(action="queued", repository=None, **job):
    job = {"id": 1, "run_id": 2, "status": "queued", "labels": ["x"], "started_at": STAMP} | job
    repository = {"full_name": "acme/app"} | (repository or {})
    return json.dumps({"action": action, "workflow_job": job, "repository": repository}).encode()


def news(*args, **job):
    return parse("workflow_job", body(*args, **job), JSON)


def test_only_the_right_signature_passes():
    secret = "It's a Secret to Everybody"
    right = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert signed_by(secret, b"Hello, World!", right)
    assert not signed_by(secret, b"Hello, World?", right)
    for wrong in (None, "", right[:-1], right[7:], "sha256=é"):
        assert not signed_by(secret, b"Hello, World!", wrong)


def test_githubs_own_payloads_are_read_as_json_and_as_forms(shared):
    paths = sorted((shared / "github/webhooks").glob("*.json"))
    assert paths
    for path in paths:
        event, action = path.name.split(".")[:2]
        read = parse(event, path.read_bytes(), JSON)
        assert parse(event, urlencode({"payload": path.read_bytes()}).encode(), FORM) == read
        if event != "workflow_job":
            assert read is None
            continue
        job = json.loads(path.read_bytes())["workflow_job"]
        assert (read.id, read.status, list(read.labels)) == (job["id"], action, job["labels"])
        taken = action in ("in_progress", "completed")
        assert read.runner_name == (job["runner_name"] if taken else None)
        assert (read.started_at is not None, read.public) == (taken, True)


@pytest.mark.parametrize(
    ("action", "status", "expected"),
    [
        ("queued", "waiting", "waiting"),
        ("queued", "pending", "waiting"),
        ("waiting", "queued", "waiting"),
        ("queued", "completed", "completed"),
        ("in_progress", "queued", "in_progress"),
        ("completed", "in_progress", "completed"),
    ],
)
def test_action_and_status_together_give_the_step(action, status, expected):
    assert news(action, status=status).status == expected


def test_an_unknown_action_is_ignored_whatever_it_carries():
    assert parse("workflow_job", b'{"action": "paused"}', JSON) is None


@pytest.mark.parametrize("runner_id", [None, 0])
def test_a_job_cancelled_in_the_queue_never_started(runner_id):
    read = news("completed", runner_id=runner_id, runner_name="", conclusion="cancelled")
    assert (read.runner_name, read.started_at, read.conclusion) == (None, None, "cancelled")


@pytest.mark.parametrize(
    ("repository", "public"),
    [({"private": True}, False), ({"visibility": "internal"}, False), ({}, True)],
)
def test_a_repository_is_public_unless_github_says_otherwise(repository, public):
    assert news("queued", repository).public is public


@pytest.mark.parametrize(
    "bad",
    [
        b"",
        b"[]",
        b"\xff",
        b'{"action": "queued"}',
        pytest.param(b"[" * 100_000, id="deep"),
        body(id=2**63),
        body(id=True),
        body(run_id=-1),
        body(labels="x"),
        body(labels=["x"] * 101),
        body(repository={"full_name": "acme/.."}),
        body(repository={"full_name": "acme/app?x"}),
    ],
)
@pytest.mark.parametrize("content_type", [JSON, FORM])
def test_a_malformed_payload_is_invalid(bad, content_type):
    with pytest.raises(Invalid):
        parse("workflow_job", bad, content_type)


def test_an_oversized_payload_is_invalid():
    with pytest.raises(Invalid, match="25 MB"):
        parse("workflow_job", body() + b" " * MAX_BODY, JSON)


def test_a_payload_of_countless_values_is_refused_before_it_is_parsed():
    with pytest.raises(Invalid, match="values"):
        parse("workflow_job", b"[" + b"[]," * 300_000 + b"[]]", JSON)


def test_a_url_that_is_not_a_web_address_is_dropped():
    assert news(html_url="javascript:alert(1)").url == ""


@given(st.text(st.characters() | st.sampled_from("\0\ud800\udfff")))
def test_any_text_comes_out_fit_to_store(text):
    read = news("in_progress", name=text, workflow_name=text, labels=[text], runner_name=text)
    for kept in (read.name, read.workflow, *read.labels, read.runner_name or ""):
        assert b"\0" not in kept.encode()
        assert kept == text or not text.isprintable()
