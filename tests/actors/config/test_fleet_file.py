import pytest
from hypothesis import given
from hypothesis import strategies as st

from actors.config import hosts, installations, pools, settings
from actors.config.export import export
from actors.config.fleet_file import Step, apply
from actors.config.imagining import imagine
from actors.config.upkeep import Upkeep
from actors.model.errors import Conflict, Invalid
from actors.model.fleet_file import STORED, FleetFile
from actors.model.schema import validate
from actors.model.views import Committed
from tests.actors.config.drafts import (
    MIXED_HOSTS,
    MIXED_POOLS,
    file_of,
    fleet,
    host,
    later,
    pool,
    sized,
    standard,
)

PIN = {"repository": "acme/app", "job": "test", "size_class": "large"}


def steps(plan):
    return [(it.action, it.kind, it.name) for it in plan.steps]


def settled(draft):
    """As the controller would leave it, ten minutes on."""
    for seconds in (0, 600):
        Upkeep().run(draft := later(draft, seconds))
    return later(draft)


def assert_no_change(draft, file):
    draft = later(draft)
    assert apply(draft, file, prune=True).steps == []
    assert not draft.change


def test_an_imagined_fleet_is_adjusted_and_has_its_automatic_pools():
    tuned = pool("zoomies-medium", auto={"cap": 2})
    snapshot = imagine(file_of([host("box", 12, 32768)], [tuned], scheduler={"auto_pools": "on"}))
    assert snapshot.host("box").capacity == 5
    assert [(it.name, it.max_runners) for it in snapshot.pools.values()] == [("zoomies-medium", 2)]


def test_the_plan_says_what_changes_from_what_to_what():
    draft = fleet([host(capacity=4)], [pool()])
    file = file_of(
        [host(capacity=2)],
        [pool(max_runners=2), pool("new", priority=5)],
        scheduler={"host_order": "best_fit"},
        size_pins=[PIN],
    )
    assert apply(draft, file).steps == [
        Step("change", "setting", "scheduler.host_order", {"value": [None, "best_fit"]}),
        Step("change", "host", "box", {"capacity": [4, 2]}),
        Step("change", "pool", "ci", {"max_runners": [4, 2]}),
        Step("create", "pool", "new", {"priority": [0, 5]}),
        Step(
            "create", "size_pin", "acme/app (any workflow, test)", {"size_class": [None, "large"]}
        ),
    ]
    assert_no_change(draft, file)


def test_a_key_that_the_file_lacks_goes_back_to_its_default():
    draft = fleet(
        [host(capacity=1, labels={"a": "b"}, priority={"override": 9}, **standard(2))],
        [pool(provision_timeout="0s", env={"A": "b"}, **sized(2, 4096))],
        runners={"default_cpus": 4},
    )
    apply(draft, file_of([host(priority={})], [pool()]))
    box, ci = draft.snapshot.host("box"), draft.snapshot.pool("ci")
    assert (box.capacity, box.auto_adjust, box.labels, box.priority.override) == (4, None, {}, None)
    assert box.runner_profile.standard.cpus == 0
    assert (ci.provision_timeout, ci.env, ci.resources.cpus) == (None, {}, 0)
    assert draft.snapshot.settings.runners.default_cpus == 2


def test_only_prune_deletes_and_never_what_the_controller_keeps():
    machines = [host("gone"), host("own", embedded=True)]
    draft = settled(fleet(machines, [pool()], size_pins=[PIN], scheduler={"auto_pools": "on"}))
    file = file_of(scheduler={"auto_pools": "on"})
    plan = apply(draft, file)
    assert not draft.change
    assert [it.count("--prune") for it in plan.notes] == [1, 1, 1]
    assert [it[:2] for it in steps(apply(draft, file, prune=True))] == [
        ("delete", "pool"),
        ("delete", "host"),
        ("delete", "size_pin"),
    ]
    assert [it.name for it in draft.snapshot.hosts.values()] == ["own"]
    assert_no_change(settled(draft), file)


def test_an_empty_file_clears_a_fleet_only_when_confirmed():
    draft = fleet(pools=[pool()])
    with pytest.raises(Conflict, match="the file is empty"):
        apply(later(draft), FleetFile(), prune=True)
    assert apply(draft, FleetFile(), prune=True, confirm=True).steps
    assert_no_change(draft, FleetFile())


def test_prune_refuses_a_host_with_runners():
    draft = fleet([host()])
    draft.board.committed[draft.snapshot.host("box").id] = Committed(runners=1)
    with pytest.raises(Conflict, match="still has 1 runner"):
        apply(draft, file_of(), prune=True)


def test_unjoined_hosts_are_skipped_and_the_machine_and_simulation_ignored():
    draft = fleet([host("box-1", capacity=4)])
    file = file_of([host("box", 64, count=2, capacity=4)], simulation={"runner_start": "1m"})
    assert apply(draft, file).notes == ["host box-2 has not joined, and was skipped"]
    assert not draft.change


def test_stranding_is_judged_on_the_end_state():
    def zone(name):
        return [host(labels={"zone": name})], [pool(host_selector={"zone": name})]

    draft = fleet(*zone("a"))
    assert len(apply(later(draft), file_of(*zone("b"))).steps) == 2
    assert len(apply(later(draft), file_of(zone("b")[0]), prune=True).steps) == 2
    for file in (file_of(zone("b")[0], zone("a")[1]), file_of([], zone("a")[1])):
        with pytest.raises(Conflict, match="pool ci with no host"):
            apply(later(draft), file, prune=True)
        assert apply(later(draft), file, prune=True, confirm=True).steps


@pytest.mark.parametrize(
    ("file", "place"),
    [
        (file_of([host(cpus=64, reserve_cpus=9)]), "hosts[box].reserve_cpus"),
        (file_of(pools=[pool(installation="nobody")]), "pools[ci].installation"),
        (file_of(pools=[pool("mine", auto={"warm": 1})]), "pools[mine].auto"),
    ],
)
def test_a_refusal_by_the_fleet_names_the_entry(file, place):
    with pytest.raises(Invalid) as caught:
        apply(fleet([host()]), file)
    assert caught.value.field == place


def test_one_file_turns_automatic_pools_on_and_tunes_them():
    draft = fleet([host("box", 4, 16384, capacity=8)])
    tuned = [pool("zoomies-small", auto={"warm": 1}), pool("zoomies-large", auto={})]
    file = file_of([host(capacity=8)], tuned, scheduler={"auto_pools": "on"})
    assert "no automatic pool zoomies-large yet" in apply(draft, file).notes[0]
    draft = settled(draft)
    assert draft.snapshot.pool("zoomies-small").min_runners == 1
    assert_no_change(draft, file)
    with pytest.raises(Conflict, match="`auto` table"):
        apply(draft, file_of(pools=[pool("zoomies-small")], scheduler={"auto_pools": "on"}))


host_fields = st.fixed_dictionaries(
    {},
    optional={
        "capacity": st.sampled_from([0, 1, 3, 8]),
        "reserve_cpus": st.sampled_from([0, 1, 2]),
        "auto_adjust": st.booleans(),
        "cordoned": st.booleans(),
    },
)
switches = st.fixed_dictionaries(
    {}, optional={"host_auto_adjust": st.booleans(), "auto_pools": st.sampled_from(["on", "off"])}
)


@given(host_fields, switches, host_fields, switches)
def test_a_second_apply_and_an_applied_export_change_nothing(was, old, now, new):
    draft = settled(fleet([host(**was)], scheduler=old))
    file = file_of([host(**now)], [pool(**sized(1, 1024))], scheduler=new)
    apply(draft, file, prune=True)
    draft = settled(draft)
    assert_no_change(draft, file)
    assert_no_change(draft, validate(FleetFile, export(draft.snapshot)))


def test_an_export_holds_no_secret_and_applying_it_keeps_them():
    draft = fleet([*MIXED_HOSTS, host("own", embedded=True)], MIXED_POOLS, size_pins=[PIN])
    installations.add(draft, {"target": "other/app", "token": "hush", "webhook_secret": "hush"})
    fields = {"installation": "other/app", "cache": {"enabled": True}, "drain_timeout": "0s"}
    pools.create(draft, pool("other", env={"KEY": "hush"}, **fields))
    settings.change(draft, {"runners.env": {"PROXY": "hush"}})
    hosts.create_join_token(draft, {})
    draft = settled(draft)
    tables = export(draft.snapshot)
    assert not [it for it in ("hush", "stand-in", "token", "hash") if it in repr(tables)]
    assert tables["runners"] == {"env": {"PROXY": STORED}}
    file = validate(FleetFile, tables)
    assert_no_change(draft, file)
    for name in ("big", "own"):
        twin, real = imagine(file).host(name), draft.snapshot.host(name)
        assert (twin.capacity, twin.machine, twin.embedded) == (
            real.capacity,
            real.machine,
            real.embedded,
        )


def test_a_masked_variable_with_nothing_stored_is_skipped_and_the_plan_shows_no_value():
    draft = fleet(pools=[pool(env={"OLD": "hush"})])
    plan = apply(draft, file_of(pools=[pool(env={"OLD": STORED, "NEW": "hush", "LOST": STORED})]))
    assert draft.snapshot.pool("ci").env == {"OLD": "hush", "NEW": "hush"}
    assert plan.notes == ["pools[ci].env.LOST has no stored value, and was skipped"]
    assert "hush" not in repr(plan)
