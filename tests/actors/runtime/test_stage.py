from itertools import pairwise

import pytest
import trio

from actors.runtime import Actor, Reply, Unanswered, ask, now, open_stage, set_clock


class Scribe(Actor):
    """Notes what it is told, and runs what can be called."""

    def __init__(self, notes):
        self.notes = notes

    def receive(self, message):
        if callable(message):
            message(self)
        else:
            self.notes.append((self.incarnation, message, round(now() - 1e9, 3)))

    def settle(self):
        self.notes.append("settled")


def boom(actor):
    raise RuntimeError("boom")


class Play:
    def __init__(self, stage, crashes):
        self.notes, self.crashes = [], crashes
        self.address = stage.supervise("scribe", lambda: Scribe(self.notes))
        self.tell = self.address.tell

    @property
    def heard(self):
        return [it for it in self.notes if it != "settled"]


@pytest.fixture
async def play(autojump_clock):
    set_clock(1e9)
    crashes = []
    async with open_stage(crashes.append) as stage:
        yield Play(stage, crashes)


async def test_a_burst_arrives_in_order_and_settles_once(play, autojump_clock):
    await trio.sleep(1)
    play.notes.clear()
    for number in range(10_000):
        play.tell(number)
    await trio.sleep(1)
    assert play.notes == [(1, number, 1.0) for number in range(10_000)] + ["settled"]


async def test_a_deadline_can_be_moved_either_way_or_cancelled(play, autojump_clock):
    def plan(actor):
        for name, first, second in (("later", 1, 7), ("sooner", 9, 2), ("never", 3, 3)):
            actor.at(now() + first, name)
            actor.at(now() + second, name)
        actor.cancel("never")

    play.tell(plan)
    await trio.sleep(100)
    assert play.heard == [(1, "sooner", 2.0), (1, "later", 7.0)]


async def test_cancelled_deadlines_do_not_pile_up_behind_a_live_one(play, autojump_clock):
    sizes = []

    def plan(actor):
        actor.at(now() + 1, "live")
        for number in range(20_000):
            actor.at(now() + 1200, number)
            actor.cancel(number)
        sizes.append(len(actor.alarms))

    play.tell(plan)
    await trio.sleep(2000)
    assert sizes[0] < 2000
    assert play.heard == [(1, "live", 1.0)]


async def test_a_child_answers_by_message_and_holds_nothing_up(play, autojump_clock):
    async def slow():
        await trio.sleep(5)
        return "answer"

    play.tell(lambda actor: actor.spawn(slow))
    play.tell("next")
    await trio.sleep(10)
    assert play.heard == [(1, "next", 0.0), (1, "answer", 5.0)]


async def test_a_restart_keeps_the_mail_and_drops_the_old_children_and_deadlines(
    play, autojump_clock
):
    async def slow():
        await trio.sleep(5)
        return "answer"

    def plan(actor):
        actor.spawn(slow)
        actor.at(now() + 5, "deadline")
        actor.post("note to self")

    for message in (plan, boom, "kept"):
        play.tell(message)
    await trio.sleep(10)
    assert play.heard == [(2, "kept", 0.1)]
    assert [str(it.error) for it in play.crashes] == ["boom"]


async def test_a_failing_child_restarts_its_actor(play, autojump_clock):
    async def failing():
        boom(None)

    play.tell(lambda actor: actor.spawn(failing))
    await trio.sleep(1)
    assert (play.address.incarnation, len(play.crashes)) == (2, 1)


async def test_restarts_back_off_to_ten_seconds_and_start_over_after_calm(play, autojump_clock):
    for _ in range(10):
        play.tell(boom)
    await trio.sleep(200)
    for _ in range(2):
        play.tell(boom)
    await trio.sleep(1)
    times = [it.at for it in play.crashes]
    gaps = [round(later - sooner, 3) for sooner, later in pairwise(times)]
    assert gaps[:9] == [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 10, 10]
    assert gaps[-1] == 0.1


async def test_a_closed_actor_stays_gone(play, autojump_clock):
    await trio.sleep(1)
    play.address.close()
    play.tell("unheard")
    await trio.sleep(100)
    assert (play.heard, play.address.incarnation) == ([], 1)


async def test_asking_gives_the_answer_the_refusal_or_gives_up(play, autojump_clock):
    assert await ask(play.address, lambda reply: lambda actor: reply.give(42)) == 42
    with pytest.raises(KeyError):
        await ask(play.address, lambda reply: lambda actor: reply.refuse(KeyError()))
    with pytest.raises(Unanswered):
        await Reply().wait()
