import re
import signal
import subprocess

import trio

from tests.daemon import until
from tests.programs import ZOOMIES
from tests.zoomies.web.visitor import first_visitor


async def test_the_demo_prints_a_link_to_a_lively_fleet_and_ends_quietly():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    demo, said = await trio.lowlevel.open_process([*ZOOMIES, "demo", "--stay"], **pipes), b""
    try:
        while b"Ctrl-C" not in said:
            more = await demo.stdout.receive_some()
            assert more, said
            said += more
        async with first_visitor(re.search(r"http://\S+", said.decode())[0]) as visitor:

            async def lively():
                words = (await visitor.open("/")).words
                await trio.sleep(0.2)
                return re.search(r"Running [1-9]", words) and "No pool serves" in words and words

            assert re.search(r"\d,\d{3} jobs in 1h", await until(lively, 60))
    finally:
        demo.send_signal(signal.SIGINT)
        with trio.CancelScope(shield=True):
            rest = b"".join([it async for it in demo.stdout])
            await demo.wait()
    assert (demo.returncode, rest.strip()) == (0, b"")
