import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.model.host import HostTmpfs
from actors.model.pool import Folder, Tmpfs
from actors.model.runner import Folders
from actors.sizing.folders import fitted, floor_of, folders_for, proposed_limit
from tests.actors.config.drafts import fleet, host, pool, sized, survey_of

AUTO, ALWAYS = Folder(enabled=True, auto=True), Folder(enabled=True)


def typed(size_mb, auto=False):
    return Folder(enabled=True, size_mb=size_mb, auto=auto)


def sizes(limit, rules=None, **folders):
    return fitted(Tmpfs(**folders), (limit, limit), HostTmpfs(**(rules or {})))


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (65536, {"work": 4096, "tmp": 4096}),
        (8192, {"work": 2048, "tmp": 2048}),
        (6144, {"work": 3072}),
        (3891, {}),
    ],
)
def test_auto_folders_go_to_disk_below_their_floor_and_tmp_goes_first(limit, expected):
    assert sizes(limit, work=AUTO, tmp=AUTO) == expected


def test_a_folder_that_is_not_auto_stays_in_memory_however_small():
    assert sizes(3891, work=ALWAYS, tmp=ALWAYS) == {"work": 972, "tmp": 972}
    assert sizes(4096, work=typed(3000), tmp=ALWAYS) == {"work": 3000, "tmp": 64}


def test_untyped_folders_share_the_half_that_typed_ones_leave():
    assert sizes(8192, work=ALWAYS, tmp=typed(1024)) == {"work": 3072, "tmp": 1024}


def test_typed_folders_that_reach_the_real_limit_scale_into_half_of_it():
    assert sizes(4096, work=typed(6144), tmp=typed(2048)) == {"work": 1536, "tmp": 512}


def test_a_smaller_typed_size_lowers_the_floor():
    assert sizes(3891, work=typed(512, auto=True)) == {"work": 512}


def test_the_image_store_is_fitted_to_the_sidecar_alone():
    assert [sizes(it, daemon=AUTO).get("daemon") for it in (32768, 8192, 8190)] == [
        8192,
        4096,
        None,
    ]
    assert sizes(8192, work=AUTO, daemon=AUTO) == {"work": 4096, "daemon": 4096}


def test_a_host_sizes_untyped_folders_and_caps_them_all():
    assert sizes(65536, {"work_mb": 16384}, work=AUTO) == {"work": 16384}
    assert sizes(8192, {"work_mb": 16384}, work=AUTO) == {"work": 4096}
    assert sizes(65536, {"work_mb": 16384}, work=typed(3000)) == {"work": 3000}
    assert sizes(65536, {"max_mb": 1024}, work=typed(3000), tmp=AUTO) == {"work": 1024}


@pytest.mark.parametrize(
    ("a_host", "expected"),
    [
        (host(capacity=1), Folders(work=3891, daemon=3891)),
        (host(capacity=1, machine={"enforces": []}), Folders(work=3891, daemon=3891)),
        (host(capacity=1, runner_profile={"tmpfs": {"disabled": True}}), Folders()),
        (host(capacity=1, machine={"features": []}), Folders()),
    ],
)
def test_a_runner_gets_folders_by_its_own_limits_where_the_host_allows(a_host, expected):
    tmpfs = {"work": {"enabled": True}, "daemon": {"enabled": True}}
    draft = fleet([a_host], [pool(docker_mode="dind", tmpfs=tmpfs, **sized())])
    ci, box = draft.snapshot.pool("ci"), draft.snapshot.host("box")
    assert folders_for(ci, box, survey_of(draft).fits(ci)[0].allocation) == expected


def test_the_proposed_limit_leaves_the_job_its_room_and_is_not_tight_again():
    assert proposed_limit(Tmpfs(work=ALWAYS), 8192) is None
    assert proposed_limit(Tmpfs(work=ALWAYS), 6144) == 10240
    assert proposed_limit(Tmpfs(work=ALWAYS, tmp=ALWAYS), 4096) == 16384
    assert proposed_limit(Tmpfs(work=ALWAYS, daemon=ALWAYS), 4096) == 16384


folders = st.builds(
    Folder,
    enabled=st.booleans(),
    auto=st.booleans(),
    size_mb=st.just(0) | st.integers(64, 20_000),
)


@settings(max_examples=200)
@given(folders, folders, st.integers(512, 40_000), st.just(0) | st.integers(64, 8192))
def test_folders_keep_their_floors_and_ceilings(work, tmp, limit, max_mb):
    asked = {"work": work, "tmp": tmp}
    got = sizes(limit, {"max_mb": max_mb}, **asked)
    for name, folder in asked.items():
        if name in got:
            assert folder.enabled
            assert 64 <= got[name] <= min(folder.size_mb or 4096, max_mb or limit)
            assert not folder.auto or got[name] >= floor_of(name, folder)
        else:
            assert folder.auto or not folder.enabled
    assert sum(size for name, size in got.items() if asked[name].size_mb) < limit
    if not any(asked[name].size_mb for name in got):
        assert sum(got.values()) <= limit // 2
    if better := proposed_limit(Tmpfs(**asked), limit):
        assert proposed_limit(Tmpfs(**asked), better) is None
