from tests.yard import lost

JOBS_OF_A_RUN = "GET /repos/{owner}/{repo}/actions/runs/{run_id}/jobs"


async def test_of_many_runs_a_sweep_reads_the_surprises_at_once_and_the_rest_in_turn(yard):
    await yard.wait(1)
    jobs = yard.queue("theirs", count=200)
    await yard.wait(30)
    assert yard.github.calls[JOBS_OF_A_RUN] == 50

    yard.bed.webhooks = lost
    yard.github.cancel(jobs[60])
    yard.github.connect(yard.github.register("vendor", ["theirs"]).jit_config)
    new, added = yard.queue("theirs"), [yard.queue("x", run_id=it.run.id) for it in jobs[100:]]
    await yard.wait(30)
    heard = [yard.jobs[it.id].status for it in (jobs[60], jobs[0], new)]
    assert heard == ["completed", "in_progress", "queued"]
    assert not all(it.id in yard.jobs for it in added)
    await yard.wait(120)
    assert all(it.id in yard.jobs for it in added)
