"""A machine that is enrolled again keeps what operators set on its host."""

import pytest

from actors.config import hosts, settings
from actors.model.frames import JoinRequest
from actors.model.host import Machine
from tests.actors.config.drafts import audited, fleet, later


def test_a_restart_keeps_an_operators_edit_of_the_embedded_host_until_its_setting_changes():
    draft, machine = fleet(agent={"capacity": 2, "labels": {"a": "1"}}), Machine(cpus=8)
    hosts.embed(draft, "vm", machine)
    hosts.edit(draft, "vm", {"capacity": 0, "labels": {"a": "2"}})
    again = hosts.embed(draft, "vm", machine)
    assert (again.capacity, again.labels) == (0, {"a": "2"})
    settings.change(draft, {"agent.capacity": 3})
    draft = later(draft)
    assert (hosts.embed(draft, "vm", machine).capacity, audited(draft)) == (3, ["host.edit"])


@pytest.mark.parametrize("same_host", [True, False])
def test_a_renamed_host_that_joins_again_stays_itself_unless_it_asks_for_a_name(same_host):
    def join(**more):
        token = hosts.create_join_token(draft, {})[1]
        return hosts.join(draft, JoinRequest(token=token, name="old", machine=Machine(), **more))

    draft = fleet()
    first = join()
    hosts.edit(draft, "old", {"name": "new"})
    second = join(agent_token=first.agent_token, same_host=same_host)
    assert (second.host_id == first.host_id, second.name == "new") == (same_host, same_host)
