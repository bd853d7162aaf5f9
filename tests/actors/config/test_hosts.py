import pytest

from actors.config import hosts
from actors.config.upkeep import Upkeep
from actors.model.errors import Conflict, Denied, Invalid, NotFound
from actors.model.frames import JoinRequest
from actors.model.host import Machine
from actors.model.tokens import digest
from actors.model.views import Committed
from tests.actors.config.drafts import audited, fleet, host, later, pool, sized, standard

MACHINE = Machine(cpus=8, memory_mb=16384)


def token(draft, **fields):
    return hosts.create_join_token(draft, fields)[1]


def join(draft, secret=None, name="box", **fields):
    request = JoinRequest(token=secret or token(draft), name=name, machine=MACHINE, **fields)
    return hosts.join(draft, request)


def test_a_join_makes_a_host_and_keeps_only_hashes():
    draft = fleet()
    secret = token(draft)
    joined = join(draft, secret)
    box = draft.snapshot.host("box")
    assert (box.capacity, box.auto_adjust, box.id[:5]) == (4, None, "host_")
    assert draft.snapshot.hosts_by_token == {digest(joined.agent_token): box}
    assert secret not in repr(draft.change)
    assert joined.agent_token not in repr(draft.change)


def test_the_token_outranks_the_agent_and_a_typed_capacity_stops_auto_adjust():
    draft = fleet()
    secret = token(draft, capacity=6, labels={"zone": "a"})
    join(draft, secret, capacity=2, labels={"zone": "b", "gpu": "true"})
    box = draft.snapshot.host("box")
    assert (box.capacity, box.auto_adjust, box.labels) == (6, False, {"zone": "a", "gpu": "true"})


def test_a_join_token_works_once_for_an_hour_unless_it_is_deleted():
    draft = fleet()
    used, idle = token(draft), token(draft)
    deleted, secret = hosts.create_join_token(draft, {})
    hosts.delete_join_token(draft, deleted.id)
    join(draft, used)
    for attempt, seconds, why in ((used, 0, "used"), (idle, 3600, "expired"), (secret, 0, "know")):
        with pytest.raises(Denied, match=why):
            join(later(draft, seconds), attempt, "other")
    assert join(later(draft, 3599), idle, "other").name == "other"


def test_an_expired_token_is_dropped_a_day_later():
    draft = fleet()
    token(draft)
    draft = later(draft, Upkeep().run(draft) - draft.now)
    assert draft.snapshot.join_tokens
    assert Upkeep().run(draft) is None
    assert not draft.snapshot.join_tokens


def test_a_rejoin_is_the_same_host_with_the_operators_fields():
    draft = fleet()
    first = join(draft, labels={"a": "stored", "b": "stored"})
    hosts.edit(draft, "box", {"capacity": 7, "priority": {"override": 90}, "cordoned": True})
    draft = later(draft, 60)
    second = join(draft, agent_token=first.agent_token, labels={"b": "agent"})
    box = draft.snapshot.host("box")
    assert second.host_id == first.host_id
    assert (box.capacity, box.priority.override, box.cordoned) == (7, 90, True)
    assert (box.labels, box.throttle_cleared_at) == ({"a": "stored", "b": "agent"}, draft.now)
    assert list(draft.snapshot.hosts_by_token) == [digest(second.agent_token)]


def test_a_taken_name_or_another_protocol_leaves_the_token_unspent():
    draft = fleet()
    first = join(draft)
    secret = token(draft)
    with pytest.raises(Conflict, match="has joined already"):
        join(draft, secret, "BOX")
    with pytest.raises(Conflict, match="protocol"):
        join(draft, secret, "new", protocol=99)
    assert join(draft, secret, "new", agent_token=first.agent_token).host_id != first.host_id


def test_the_controllers_machine_is_enrolled_once_and_nobody_can_join_as_it():
    draft = fleet()
    first = hosts.embed(draft, "box", MACHINE)
    assert first.embedded
    assert hosts.embed(draft, "renamed", MACHINE) == first
    with pytest.raises(Conflict):
        join(draft)
    with pytest.raises(Conflict, match="would join again"):
        hosts.delete(draft, "box")


def test_each_controller_on_one_database_has_an_embedded_host_of_its_own():
    draft = fleet()
    first = hosts.embed(draft, "box", MACHINE)
    second = hosts.embed(draft, "standby", MACHINE, others={first.id})
    assert (second.name, len(draft.snapshot.hosts)) == ("standby", 2)
    assert hosts.embed(draft, "box", MACHINE, others={second.id}).id == first.id


@pytest.mark.parametrize(
    ("patch", "auto_adjust"),
    [
        ({"capacity": 2}, False),
        ({"reserve_cpus": 2}, False),
        ({"capacity": 0}, None),
        ({"labels": {"a": "b"}}, None),
        ({"capacity": 2, "auto_adjust": True}, True),
    ],
)
def test_typing_a_figure_turns_auto_adjust_off(patch, auto_adjust):
    assert hosts.edit(fleet([host()]), "box", patch).auto_adjust is auto_adjust


def test_only_new_figures_clear_the_throttle():
    draft = fleet([host()])
    assert hosts.edit(draft, "box", {"cordoned": True}).throttle_cleared_at == 0
    assert hosts.edit(draft, "box", {"capacity": 2}).throttle_cleared_at == draft.now
    hosts.edit(draft, "box", {"capacity": 2})
    assert audited(draft) == ["host.cordon", "host.edit"]


def test_a_profile_is_replaced_whole_and_null_clears_a_pin():
    draft = fleet([host(priority={"override": 90}, **standard(2, 4096))])
    assert hosts.edit(draft, "box", standard(1)).runner_profile.standard.memory_mb == 0
    box = hosts.edit(draft, "box", {"runner_profile": {}, "priority": {"override": None}})
    assert (box.runner_profile.standard.cpus, box.priority.override) == (0, None)


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ({"reserve_memory_mb": 8}, "for 8 GB write 8192"),
        ({"reserve_memory_mb": 16384}, "leave nothing"),
        ({"reserve_cpus": 8}, "leave nothing"),
        ({"reserve_disk_mb": 4096}, "has not reported"),
        (standard(7.6), "only 7.5 CPU"),
        (standard(minimum={"memory_mb": 16384}), "only 15.2 GB"),
        ({"machine": {}}, "unknown key"),
    ],
)
def test_a_figure_that_the_machine_cannot_bear_is_refused_not_clamped(patch, words):
    draft = fleet([host(machine={"disk_total_mb": 0})])
    with pytest.raises(Invalid, match=words):
        hosts.edit(draft, "box", patch)
    assert not draft.change


def test_names_stay_unique_and_a_wrong_one_is_shown_the_nearest():
    draft = fleet([host("alpha"), host("beta")])
    with pytest.raises(Conflict):
        hosts.edit(draft, "beta", {"name": "Alpha"})
    with pytest.raises(NotFound, match="did you mean 'alpha'"):
        hosts.edit(draft, "alpah", {})


def test_an_edit_that_strands_a_pool_names_it_the_host_and_the_shortfall():
    draft = fleet([host()], [pool(**sized(6, 1024))])
    with pytest.raises(Conflict, match=r"pool ci .* box .* 2 CPU short of the 6 CPU") as caught:
        hosts.edit(later(draft), "box", {"reserve_cpus": 4})
    assert caught.value.code == "pool.stranded"
    assert hosts.edit(draft, "box", {"reserve_cpus": 4}, confirm=True).reserve_cpus == 4


@pytest.mark.parametrize(
    "patch",
    [{"labels": {}}, standard(minimum={"cpus": 2}), {"reserve_cpus": 6}],
    ids=["labels", "minimum", "no slot of its standard"],
)
def test_labels_and_profiles_can_strand_a_pool_too(patch):
    box = host(labels={"gpu": "true"}, **standard(4))
    draft = fleet([box], [pool(host_selector={"gpu": "true"}, **sized(1, 1024))])
    with pytest.raises(Conflict, match="no host that could run it"):
        hosts.edit(draft, "box", patch)


@pytest.mark.parametrize(
    ("others", "a_pool", "patch"),
    [
        ([host("spare")], pool(**sized(6)), {"reserve_cpus": 4}),
        ([], pool(**sized(60)), {"reserve_cpus": 4}),
        ([], pool(enabled=False, **sized(6)), {"reserve_cpus": 4}),
        ([], pool(), {"cordoned": True}),
        ([], pool(), {"capacity": 0}),
    ],
    ids=["another host", "fitted nowhere", "disabled", "cordon", "pause"],
)
def test_the_stranding_check_is_narrow(others, a_pool, patch):
    draft = fleet([host(), *others], [a_pool])
    hosts.edit(draft, "box", patch)
    assert draft.change.put


def test_a_host_with_runners_is_deleted_only_by_force():
    draft = fleet([host()])
    draft.board.committed[draft.snapshot.host("box").id] = Committed(runners=2)
    with pytest.raises(Conflict, match="2 runner"):
        hosts.delete(draft, "box")
    hosts.delete(draft, "box", force=True)
    assert not draft.snapshot.hosts
