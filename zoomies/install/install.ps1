<#
.SYNOPSIS
Joins this machine to the Zoomies fleet whose controller served this script.
.DESCRIPTION
Run again, it upgrades the agent and keeps the host's credential. -Force joins again with a new
token, and -Uninstall removes the service and the program. It fails by throwing, since `exit`
would close the window that it was pasted into.
#>
[CmdletBinding()]
param(
    [ValidateSet('agent')][string]$Mode = 'agent',
    [string]$Controller,
    [string]$JoinToken,
    [string]$Name,
    [string]$Capacity,
    [string[]]$Labels,
    [string]$CaFile,
    [string]$Via,
    [switch]$Insecure,
    [switch]$Force,
    [switch]$Uninstall,
    [switch]$Yes
)
Set-StrictMode -Version 2
$ErrorActionPreference = 'Stop'

function Find-Python {
    # Windows PowerShell takes a program's redirected complaint for an error of its own.
    $ErrorActionPreference = 'Continue'
    $probe = 'import sys, ensurepip; assert sys.version_info >= (3, 11); print(sys.executable)'
    foreach ($candidate in $env:ZOOMIES_PYTHON, 'py.exe', 'python.exe') {
        if ($candidate -and (Get-Command $candidate -ErrorAction SilentlyContinue)) {
            $found = & $candidate -c $probe 2>$null
            # The Store's Python belongs to one user, and a service cannot run it.
            if ($LASTEXITCODE -eq 0 -and $found -notmatch 'WindowsApps') { return $found }
        }
    }
    throw ('Zoomies needs Python 3.11 or later, and this machine has none. Install it for all ' +
        'users with "winget install --scope machine Python.Python.3.13", open a new window and ' +
        'run the same line again. The token has not been used.')
}

function Write-Module([string]$Path, [string]$Text) {
    $file = Join-Path $scratch $Path
    New-Item -ItemType Directory -Force -Path (Split-Path $file) | Out-Null
    [IO.File]::WriteAllText($file, $Text)
}

function Write-Bootstrap {
    # @MODULES@
}

function Set-MachinePath([string]$Folder, [bool]$Present) {
    $old = [string][Environment]::GetEnvironmentVariable('Path', 'Machine')
    $entries = @($old -split ';' | Where-Object { $_ })
    if (($entries -contains $Folder) -eq $Present) { return }
    $entries = @($entries | Where-Object { $_ -ne $Folder })
    if ($Present) { $entries += $Folder }
    [Environment]::SetEnvironmentVariable('Path', ($entries -join ';'), 'Machine')
}

if ($env:PROCESSOR_ARCHITECTURE -ne 'AMD64') {
    throw 'Zoomies runs on Windows only on x86-64, and installs from a 64-bit PowerShell.'
}
# The high and the system integrity levels, which read the same in every language.
if ((whoami.exe /groups | Out-String) -notmatch 'S-1-16-(12288|16384)') {
    throw ('This installs a service: open PowerShell with "Run as administrator" and paste the ' +
        'line there. The token has not been used.')
}
# Anyone may make a folder in ProgramData, and what is in this one says what the service runs.
$state = Join-Path $env:PROGRAMDATA 'zoomies'
if (Test-Path $state) {
    $owner = (Get-Acl $state).GetOwner([Security.Principal.SecurityIdentifier]).Value
    if ($owner -notin 'S-1-5-18', 'S-1-5-32-544') {
        throw "$state does not belong to Administrators: delete it, and run the same line again."
    }
}
$python = Find-Python
$folder = Join-Path $env:PROGRAMFILES 'Zoomies'
if (-not $Yes) {
    $what = if ($Uninstall) { 'Remove' } else { 'Install' }
    if ((Read-Host "$what the zoomies-agent service and ${folder}? [y/N]") -notmatch '^y(es)?$') {
        Write-Host 'Nothing was changed.'
        return
    }
}

$values = @{
    'controller' = $Controller; 'join-token' = $JoinToken; 'name' = $Name; 'capacity' = $Capacity
    'labels' = $Labels -join ','; 'ca-file' = $CaFile; 'via' = $Via; 'mode' = $Mode
}
$switches = @{ 'insecure' = $Insecure; 'force' = $Force; 'uninstall' = $Uninstall }
$words = @($values.GetEnumerator() | Where-Object { $_.Value } | ForEach-Object { "--$($_.Key)=$($_.Value)" })
$words += @($switches.GetEnumerator() | Where-Object { $_.Value } | ForEach-Object { "--$($_.Key)" })

$scratch = Join-Path ([IO.Path]::GetTempPath()) "zoomies-$([Guid]::NewGuid())"
try {
    Write-Bootstrap
    Write-Module 'arguments' ($words -join "`n")
    & $python -I -B $scratch (Join-Path $scratch 'arguments')
    if ($LASTEXITCODE -ne 0) { throw 'The installer stopped, for the reason above.' }
} finally {
    Remove-Item -Recurse -Force $scratch -ErrorAction SilentlyContinue
}

Set-MachinePath (Join-Path $folder 'bin') (-not $Uninstall)
if (-not $Uninstall) {
    $running = (sc.exe query zoomies-agent | Out-String) -match 'RUNNING'
    $automatic = (sc.exe qc zoomies-agent | Out-String) -match 'AUTO_START'
    if (-not ($running -and $automatic)) {
        throw "The zoomies-agent service is not running: see $state\zoomies-agent.log"
    }
    Write-Host 'The zoomies-agent service is running, and starts with Windows.'
}
