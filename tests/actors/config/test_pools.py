from dataclasses import replace

import pytest

from actors.config import installations, pools, settings, tokens
from actors.model.errors import Conflict, Invalid
from actors.model.tokens import digest
from actors.model.views import PoolStatus
from tests.actors.config.drafts import audited, fleet, host, later, pool, sized

CREDENTIALS = {"token": "hush", "webhook_secret": "hush"}


def test_a_new_pool_needs_only_a_name():
    draft = fleet()
    ci = pools.create(draft, {"name": "CI"})
    assert (ci.labels, ci.max_runners, ci.idle_timeout) == (("CI",), 4, 300)
    assert ci.installation == draft.snapshot.installation("acme").id
    with pytest.raises(Conflict, match="already a pool named CI"):
        pools.create(draft, {"name": "ci"})


def test_the_installation_must_be_named_once_there_are_two():
    draft = fleet()
    other = installations.add(draft, {"target": "other/repo"} | CREDENTIALS)
    with pytest.raises(Invalid, match="say which one: acme, other/repo"):
        pools.create(draft, pool())
    assert pools.create(draft, pool(installation="other/repo")).installation == other.id
    with pytest.raises(Conflict, match="still has pools"):
        installations.delete(draft, "other/repo")


def test_an_override_tells_absent_null_and_zero_apart():
    draft = fleet(pools=[pool()])

    def timeout_after(patch):
        return pools.edit(draft, "ci", patch).timing("provision_timeout", draft.snapshot.settings)

    assert timeout_after({}) == 1200
    assert timeout_after({"provision_timeout": "45m"}) == 2700
    assert timeout_after({"max_runners": 9}) == 2700
    assert timeout_after({"provision_timeout": "0s"}) == 0
    settings.change(draft, {"scheduler.provision_timeout": "30m"})
    assert timeout_after({"max_runners": 8}) == 0
    assert timeout_after({"provision_timeout": None}) == 1800


def test_an_edit_keeps_the_nested_keys_that_it_does_not_name():
    draft = fleet(pools=[pool(**sized(2, 4096))])
    resources = pools.edit(draft, "ci", {"resources": {"cpus": None}}).resources
    assert (resources.cpus, resources.memory_mb) == (0, 4096)


def test_gigabytes_typed_for_megabytes_change_nothing():
    draft = fleet(pools=[pool()])
    with pytest.raises(Invalid, match=r"resources.memory_mb: .* for 16 GB write 16384"):
        pools.edit(draft, "ci", {"max_runners": 9} | sized(memory_mb=16))
    assert not draft.change


def test_a_pool_edit_that_strands_it_needs_confirming():
    draft = fleet([host()], [pool()])
    with pytest.raises(Conflict, match=r"pool ci .* box .* 2.5 CPU short"):
        pools.edit(later(draft), "ci", sized(10))
    assert pools.edit(draft, "ci", sized(10), confirm=True).resources.cpus == 10
    assert pools.edit(draft, "ci", sized(12)).resources.cpus == 12


def test_the_audit_log_holds_no_secret():
    draft = fleet(pools=[pool()])
    pools.edit(draft, "ci", {"env": {"KEY": "hush"}})
    settings.change(draft, {"runners.env": {"KEY": "hush"}})
    installations.edit(draft, "acme", {"app_id": 1, "private_key": "hush"})
    assert audited(draft) == ["pool.edit", "setting.set", "installation.edit"]
    assert "hush" not in repr(draft.change.events)


def test_a_credential_is_not_sent_to_a_new_server_unasked():
    with pytest.raises(Invalid, match="give the credential again"):
        installations.edit(fleet(), "acme", {"api_url": "https://ghe.example.com/api/v3"})


def test_a_deleted_pool_holds_its_name_until_it_has_drained():
    draft = fleet(pools=[pool()])
    id = draft.snapshot.pool("ci").id
    draft.board.pools[id] = PoolStatus(live=2)
    assert pools.delete(draft, "ci") == 2
    with pytest.raises(Conflict, match="being deleted"):
        pools.edit(draft, "ci", {"max_runners": 9})
    with pytest.raises(Conflict):
        pools.create(draft, pool())
    pools.hide(draft, id)
    assert pools.create(draft, pool()).id != id


def test_a_cache_is_one_repositorys_and_never_open_to_strangers():
    draft = fleet()
    with pytest.raises(Invalid, match="name the repository"):
        pools.create(draft, pool(cache={"enabled": True}))
    with pytest.raises(Invalid, match="is not in acme"):
        pools.create(draft, pool(cache={"enabled": True, "repository": "other/app"}))
    pools.create(draft, pool(cache={"enabled": True, "repository": "acme/app"}))
    with pytest.raises(Invalid, match="poison the cache"):
        installations.edit(draft, "acme", {"allow_public": True})


def test_a_pin_replaces_the_one_on_the_same_jobs():
    draft = fleet()
    pools.pin(draft, {"repository": "acme/app", "size_class": "small"})
    pin = pools.pin(draft, {"repository": "Acme/App", "size_class": "large"})
    assert list(draft.snapshot.size_pins.values()) == [pin]
    pools.unpin(draft, pin.id)
    assert not draft.snapshot.size_pins


def test_a_setting_is_stored_under_the_environment_and_can_be_unset():
    draft = fleet()
    draft.snapshot = replace(draft.snapshot, environment={"runners.default_cpus": 8})
    settings.change(draft, {"runners.default_cpus": 4, "scheduler.interval": "90s"})
    assert draft.snapshot.settings.runners.default_cpus == 8
    assert draft.snapshot.stored_settings["scheduler.interval"].value == "1m30s"
    with pytest.raises(Invalid, match="more than zero"):
        settings.change(draft, {"runners.default_cpus": 0})
    with pytest.raises(Invalid, match=r"did you mean 'scheduler.host_order'"):
        settings.change(draft, {"host_order": "best_fit"})
    settings.change(draft, {"scheduler.interval": None})
    assert draft.snapshot.settings.scheduler.interval == 10


def test_an_api_token_replaces_the_one_of_its_name():
    draft = fleet()
    for secret in ("first", "second", "second"):
        tokens.enrol(draft, secret)
    assert [it.token_hash for it in draft.snapshot.api_tokens.values()] == [digest("second")]
    assert len(audited(draft)) == 2
