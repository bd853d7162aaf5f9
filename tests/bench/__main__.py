"""Runs every benchmark in this folder, or those that are named, at a moderate size.

python -m tests.bench [NAME ...]

It exits 1 if one failed or missed its target. `python -m tests.bench.NAME` runs one at full size.
"""

import subprocess
import sys
from pathlib import Path

MODERATE = {
    "listings": "--jobs 20000 --rounds 20",
    "pages": "--jobs 20000 --rounds 10 --only answers",
    "restart": "--hosts 200 --runners 2000",
    "soak": "--jobs 5000",
}


def main():
    folder, failed = Path(__file__).parent, []
    programs = (it for it in sorted(folder.glob("[!_]*.py")) if '"__main__"' in it.read_text())
    for name in sys.argv[1:] or [it.stem for it in programs]:
        print(f"\n{name}", flush=True)
        command = [sys.executable, "-m", f"tests.bench.{name}", *MODERATE.get(name, "").split()]
        if subprocess.run(command, cwd=folder.parents[1]).returncode:
            failed.append(name)
    sys.exit(f"\nFailed, or missed a target: {', '.join(failed)}" if failed else 0)


main()
