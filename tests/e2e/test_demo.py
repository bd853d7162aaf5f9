import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_demo_runs_its_jobs_from_a_built_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    program = (
        "import sys, zoomies.cli.main as cli; assert cli.__file__.startswith(sys.argv[1]);"
        "cli.main(['demo', '--jobs', '5'])"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program, str(tmp_path)],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    for state in (" queued ", " running ", " done "):
        assert sum(state in it for it in ran.stdout.splitlines() if " job " in it) >= 5
    assert "5 jobs ran: 5 passed" in ran.stdout
    assert "Every runner, folder and registration is gone." in ran.stdout
