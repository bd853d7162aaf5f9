"""The two install scripts as they are served, each carrying the Python that does the work."""

from importlib.resources import files

MODULES = (
    "actors/__init__.py",
    "actors/model/__init__.py",
    "actors/model/errors.py",
    "transport/__init__.py",
    "transport/link/__init__.py",
    "transport/link/protocol.py",
    "zoomies/__init__.py",
    "zoomies/private_files.py",
    "zoomies/state_folder.py",
    "zoomies/install/__init__.py",
    "zoomies/install/bootstrap.py",
    "zoomies/install/pipe.py",
    "zoomies/install/places.py",
    "zoomies/install/programs.py",
    "zoomies/install/releases.py",
    "zoomies/install/route.py",
)
MAIN = "from zoomies.install.bootstrap import main\n\nraise SystemExit(main())\n"


def shell_script() -> bytes:
    parts = (f"put {path} <<'PYTHON' || return\n{text}PYTHON" for path, text in _sources().items())
    return _filled("install.sh", ": @MODULES@", "\n    ".join(parts))


def powershell_script() -> bytes:
    parts = (f"Write-Module '{path}' @'\n{text}'@" for path, text in _sources().items())
    return _filled("install.ps1", "# @MODULES@", "\n    ".join(parts))


def _sources() -> dict[str, str]:
    return {path: _read(path) for path in MODULES} | {"__main__.py": MAIN}


def _filled(name: str, mark: str, modules: str) -> bytes:
    """ASCII, which Windows PowerShell reads rightly in any code page."""
    return _read(f"zoomies/install/{name}").replace(mark, modules).encode("ascii")


def _read(path: str) -> str:
    package, _, inside = path.partition("/")
    return files(package).joinpath(inside).read_text("utf-8")
