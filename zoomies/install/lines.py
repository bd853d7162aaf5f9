"""The lines that an operator pastes on a new host."""

import shlex


def shell_line(url: str, token: str, curl_pin: str = "") -> str:
    options = ["--mode", "agent", "--controller", url, "--join-token", token]
    fetch = ["curl", *_curl_options(url, curl_pin), f"{url}/install.sh"]
    return f"{shlex.join(fetch)} | sh -s -- {shlex.join(options)}"


def powershell_line(url: str, token: str, curl_pin: str = "") -> str:
    """`url` holds no quote. PowerShell cannot pin a key itself, and Windows comes with curl."""
    fetch = f"irm '{url}/install.ps1'"
    if curl_pin:
        options = " ".join(_curl_options(url, curl_pin))
        fetch = f"curl.exe {options} '{url}/install.ps1' | Out-String"
    options = f"-Mode agent -Controller '{url}' -JoinToken '{token}'"
    return f"& ([scriptblock]::Create(({fetch}))) {options}"


def join_line(url: str, token: str) -> str:
    return shlex.join(["zoomies", "agent", "join", url, "--token", token])


def _curl_options(url: str, pin: str) -> list[str]:
    """Curl checks a pin even with -k, which only stops it from looking for an authority."""
    literal = ["-g"] if "[" in url else []
    return [*literal, "-fsSk", "--pinnedpubkey", pin] if pin else [*literal, "-fsSL"]
