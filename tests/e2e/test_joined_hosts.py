"""Real agents, installed by the printed line, on a network that a test can cut."""

import subprocess
import sys
from pathlib import Path

from tests.machines import need


def test_three_hosts_join_over_pinned_tls_and_one_is_cut_off_briefly_then_for_long(tmp_path):
    need("unshare", "ip", "nft", "curl", root=True)
    apart = ["unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]
    ran = subprocess.run(
        [*apart, sys.executable, "-m", "tests.e2e.namespaces", tmp_path / "state"],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
