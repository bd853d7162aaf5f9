import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from actors.model.frames import NO_STAMP, Orders, Report
from transport.link.codec import decode_orders, encode_report
from transport.link.server import LinkServer

ORDERS = Orders((1, 1, 1), "s")


class Polls:
    def __init__(self, nursery):
        self.nursery, self.server, self.answers = nursery, LinkServer(), {}

    async def post(self, number, session="s", host="h", deliver=lambda report: None):
        async def exchange():
            body = encode_report(Report(session, number, NO_STAMP))
            answer = await self.server.exchange(host, body, deliver)
            self.answers[number] = answer and decode_orders(answer)

        self.nursery.start_soon(exchange)
        await wait_all_tasks_blocked()

    async def send(self, *orders):
        for it in orders:
            self.server.send("h", it)
        await wait_all_tasks_blocked()


@pytest.fixture
async def polls(nursery, mock_clock):
    return Polls(nursery)


async def test_orders_sent_during_delivery_answer_that_very_poll(polls):
    await polls.post(1, deliver=lambda report: polls.server.send("h", ORDERS))
    assert polls.answers == {1: ORDERS}


async def test_of_orders_sent_together_the_last_go_out_and_only_to_their_host(polls):
    await polls.post(1)
    await polls.post(2, host="other")
    await polls.send(Orders(NO_STAMP, "s"), ORDERS)
    assert polls.answers == {1: ORDERS}


async def test_orders_with_no_poll_are_dropped_and_a_poll_ends_empty_at_25_s(polls, mock_clock):
    await polls.send(ORDERS)
    await polls.post(1)
    for seconds, answers in ((24.9, {}), (0.2, {1: None})):
        mock_clock.jump(seconds)
        await wait_all_tasks_blocked()
        assert polls.answers == answers


@pytest.mark.parametrize(
    ("number", "session", "answers"),
    [
        (6, "s", {5: None, 6: ORDERS}),
        (4, "s", {5: ORDERS, 4: None}),
        (1, "new", {5: None, 1: ORDERS}),
    ],
)
async def test_the_newest_report_holds_the_poll(polls, number, session, answers):
    await polls.post(5)
    await polls.post(number, session)
    await polls.send(ORDERS)
    assert polls.answers == answers


async def test_closing_answers_the_polls_that_are_parked_and_those_to_come(polls):
    await polls.post(1)
    polls.server.close()
    await polls.post(2, host="other")
    assert polls.answers == {1: None, 2: None}


async def test_an_abandoned_poll_does_not_hold_its_place(polls):
    async with trio.open_nursery() as abandoned:
        mine, polls.nursery = polls.nursery, abandoned
        await polls.post(5)
        abandoned.cancel_scope.cancel()
    polls.nursery = mine
    await polls.post(4)
    await polls.send(ORDERS)
    assert polls.answers == {4: ORDERS}
