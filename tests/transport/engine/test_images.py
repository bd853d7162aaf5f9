# ruff: noqa: F401, F811 (Fixtures are imported.)
import json

import pytest
import trio

from actors.model.frames import Prewarm
from actors.model.ports.machine import EngineError
from actors.model.runner import Exit
from tests.engines import docker, engine
from tests.transport.engine.launches import JOB, agent_on, launch, run
from tests.transport.engine.registry import registry_beside
from transport.engine.client import Refused
from transport.engine.images import Images


@pytest.fixture
def registry(docker):
    with registry_beside(docker) as registry:
        registry.first = registry.publish(f"{JOB}# {registry.host}")
        yield registry
    docker.clear()


async def test_a_burst_of_runners_makes_one_pull(docker, registry, tmp_path):
    async with agent_on(docker, tmp_path) as agent:
        async with trio.open_nursery() as nursery:
            for _ in range(4):
                nursery.start_soon(agent.start, launch("docker", registry.image))
        await agent.start(launch("docker", registry.image))
    assert registry.asked_for_tag == 1
    assert [it["ImageID"] for it in docker.containers()] == [registry.first] * 5


async def test_always_follows_the_tag_and_falls_back_on_the_local_copy(docker, registry, tmp_path):
    async with agent_on(docker, tmp_path) as agent:
        assert await agent.start(launch("docker", registry.image)) == registry.first
        second = registry.publish(f"{JOB}# second")
        assert await agent.start(launch("docker", registry.image)) == registry.first
        assert await agent.start(launch("docker", registry.image, pull_policy="always")) == second
        registry.limited = True
        assert await agent.start(launch("docker", registry.image, pull_policy="always")) == second


async def test_a_rate_limited_registry_is_not_asked_again_at_once(docker, registry, tmp_path):
    registry.limited, asked = True, []
    async with agent_on(docker, tmp_path) as agent:
        for _ in range(3):
            with pytest.raises(EngineError, match=r"could not pull .*slow down"):
                await agent.start(launch("docker", registry.image))
            asked.append(registry.asked_for_tag)
    assert asked[0] == asked[2] > 0


async def test_a_pull_uses_the_login_for_its_registry(docker, registry, tmp_path):
    registry.login = "Basic dTpw"
    auths = {"other.example": {"auth": "eDp5"}, f"https://{registry.host}/v1/": {"auth": "dTpw"}}
    (file := tmp_path / "config.json").write_text(json.dumps({"auths": auths}))
    async with agent_on(docker, tmp_path) as agent:
        with pytest.raises(EngineError, match="registry_auth_file"):
            await agent.start(launch("docker", registry.image))
    async with agent_on(docker, tmp_path, registry_auth_file=str(file)) as agent:
        assert await agent.start(launch("docker", registry.image)) == registry.first


async def test_a_prewarm_waits_for_starts_then_rechecks_the_tag(docker, registry, tmp_path):
    news, local = [], launch("docker", docker.image(JOB))

    async def start():
        await agent.start(local)
        news.append("started")

    async with agent_on(docker, tmp_path, dind_image=local.image) as agent:
        await agent.start(launch("docker", registry.image))
        moved = registry.publish(f"{JOB}# moved {registry.host}")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(start)
            await trio.testing.wait_all_tasks_blocked()
            order = Prewarm("docker", registry.image, with_sidecar=True, round=1)
            assert await agent.prewarm(order, news.append) == moved
    started, *percents = news
    assert (started, percents[-2:]) == ("started", [50, 100])
    assert percents == sorted(percents)
    assert any(0 < it < 50 for it in percents)


async def test_an_image_that_exists_only_here_works_and_a_missing_one_is_explained(
    engine, tmp_path
):
    image = engine.image(JOB)
    async with agent_on(engine, tmp_path) as agent:
        warmed = await agent.prewarm(Prewarm(engine.backend, image, False, 1), print)
        assert warmed == engine.api.get(f"/images/{image}/json").json()["Id"]
        assert await run(agent, launch(engine.backend, image)) == (Exit(0), [])
        with pytest.raises(EngineError, match=r"could not pull 127.0.0.1:1/none: .*refused"):
            await agent.start(launch(engine.backend, "127.0.0.1:1/none"))
        with pytest.raises(EngineError, match="no @sha256: digest"):
            await agent.start(launch(engine.backend, image, pull_policy="pinned-only"))


async def test_the_wait_after_a_refusal_doubles_up_to_five_minutes(autojump_clock):
    class Refusing:
        async def find(self, *_):
            return None

        async def stream(self, *_):
            pulls.append(trio.current_time())
            raise Refused("no", 429)

    pulls, images = [], Images(Refusing(), "")
    for _ in range(100):
        with pytest.raises(EngineError):
            await images.ensure("image", "always")
        await trio.sleep(10)
    assert pulls == [0, 10, 30, 70, 150, 310, 610, 910]
