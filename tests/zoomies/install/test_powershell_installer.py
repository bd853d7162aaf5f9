"""install.ps1 under real PowerShell, with stand-ins for the commands that only Windows has."""

import sys

import pytest

from tests.machines import need, succeeded

GET_ACL = """
$stateOwner = 'S-1-5-32-544'
function Get-Acl {
    [pscustomobject]@{} | Add-Member -PassThru ScriptMethod GetOwner { @{ Value = $stateOwner } }
}
"""


@pytest.fixture
def windows(machine):
    need("pwsh")
    quiet = {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off", "NO_COLOR": "1"}
    machine.as_windows().env |= quiet | {"ZOOMIES_PYTHON": ""}
    machine.stand_in("py.exe", f'exec {sys.executable} "$@"')
    machine.stand_in("curl.exe", 'exec curl "$@"')
    return machine


async def paste(windows, *lines, stdin=b""):
    tried = "\n".join(f'try {{ {it} }} catch {{ Write-Host "thrown: $_" }}' for it in lines)
    return succeeded(
        await windows.run("pwsh", "-NoProfile", "-Command", GET_ACL + tried, stdin=stdin)
    )


async def test_it_joins_as_a_service_upgrades_in_place_and_uninstalls(daemon, windows):
    commands = (await daemon.call("POST", "/join-tokens"))["commands"]
    line = commands["private_windows"] + " -Name desk -Labels os=windows,zone=eu -Yes"
    said = await paste(windows, line, commands["windows"] + " -Yes", line + " -Uninstall")

    assert "thrown" not in said, said
    assert said.count("service is running, and starts with Windows") == 2
    assert "keeps its credential" in said and f'Remove-Item -Recurse "{windows.state_dir}"' in said
    [host] = await daemon.items("/hosts")
    assert (host["name"], host["backends"], host["healthy"]) == ("desk", ["process"], True)
    assert host["labels"] == {"os": "windows", "zone": "eu"}
    grants = "/inheritance:r /grant:r *S-1-5-18:(OI)(CI)F *S-1-5-32-544:(OI)(CI)F"
    assert f"icacls.exe {windows.state_dir} {grants}" in windows.calls()
    [created] = windows.calls("sc.exe create")
    assert f'binPath= "{windows.installed}/bin/zoomies" agent' in created
    log = (windows.state_dir / "zoomies-agent.log").read_text()
    assert "the agent is running" in log and "status 3" in log and "error" not in log
    assert windows.calls("sc.exe delete") and not windows.installed.exists()
    assert not list((windows.home / "tmp").glob("zoomies-*"))


async def test_it_refuses_before_it_touches_the_machine_or_the_token(daemon, windows):
    line = (await daemon.call("POST", "/join-tokens"))["commands"]["windows"]
    said = await paste(
        windows,
        line,
        f"function py.exe {{ $global:LASTEXITCODE = 1 }}; {line}",
        f"$stateOwner = 'S-1-5-21-7'; New-Item -Force -Type Directory {windows.state_dir}; {line}",
        f"function whoami.exe {{ 'Medium Mandatory Level S-1-16-8192' }}; {line}",
        f"$env:PROCESSOR_ARCHITECTURE = 'ARM64'; {line}",
        stdin=b"n\n",
    )
    for cause in ("Nothing was changed", "winget install", "as administrator", "only on x86-64"):
        assert cause in said
    assert "does not belong to Administrators" in said
    assert windows.files() == ["ProgramData", "ProgramData/zoomies"]
    assert [it["state"] for it in await daemon.items("/join-tokens")] == ["open"]
