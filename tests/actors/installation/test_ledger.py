from hypothesis import given
from hypothesis import strategies as st

from actors.installation.ledger import Ledger
from actors.model.job import STEP, JobNews


def news(status):
    runner = "r" if STEP[status] > 1 else None
    return JobNews(1, 1, "acme/app", status, ("ci",), runner_name=runner, created_at=0)


def hear(ledger, status, now, asked_at=None):
    if job := ledger.after(news(status), now, asked_at):
        ledger.put(job, now)
    return ledger.get(1)


@given(st.lists(st.sampled_from(list(STEP)), min_size=1, max_size=10))
def test_webhooks_in_any_order_leave_a_job_at_the_furthest_step(statuses):
    ledger = Ledger("i")
    for now, status in enumerate(statuses):
        job = hear(ledger, status, now)
    assert job.status == max(statuses, key=STEP.get)
    assert (1 in ledger.queued, 1 in ledger.open) == (
        job.status == "queued",
        job.status != "completed",
    )
    times = [it for it in (job.queued_at, job.started_at, job.completed_at) if it is not None]
    assert times == sorted(times)


def test_only_an_answer_asked_for_after_the_last_news_holds_a_queued_job_back():
    ledger = Ledger("i")
    hear(ledger, "queued", 10)
    assert hear(ledger, "waiting", 12, asked_at=9).status == "queued"
    assert hear(ledger, "waiting", 13, asked_at=11).status == "waiting"
    hear(ledger, "in_progress", 14)
    assert hear(ledger, "queued", 16, asked_at=15).status == "in_progress"


def test_a_webhook_that_comes_late_does_not_lengthen_its_job():
    stamps = {"created_at": 10, "started_at": 20, "completed_at": 50}
    late = JobNews(1, 1, "acme/app", "completed", ("ci",), runner_name="r", **stamps)
    job = Ledger("i").after(late, 3600, None)
    assert (job.started_at, job.completed_at) == (20, 50)
