"""Stand-ins for the commands of init systems, Windows and WSL2. Each records how it was called.

They keep their state under ZOOMIES_ROOT. Those for init systems really start the service.
"""

# A service is one process, as it is under KillMode=process: stopping it signals nothing else.
LIFE = r"""
alive() { [ -f "$S/$1.pid" ] && grep -qs '^State:.[^Z]' "/proc/$(cat "$S/$1.pid")/status"; }
halt() { if alive "$1"; then kill "$(cat "$S/$1.pid")"; while alive "$1"; do sleep 0.05; done; fi; }
launch() {
    local name=$1; shift
    setsid "$@" </dev/null >>"$S/$name.log" 2>&1 &
    echo $! >"$S/$name.pid"
}
"""
SYSTEMCTL = r"""
units=$ZOOMIES_ROOT/etc/systemd/system unit=${!#}
value() { sed -n "s/^$1=//p" "$units/$2"; }
case $1 in
restart) halt "$unit"; eval "launch $unit $(value ExecStart "$unit")" ;;
is-active) alive "$unit" ;;
disable) halt "$unit" ;;
enable)
    [ -f "$units/$unit" ] || exit 1
    if [[ $unit == *.path ]] && ! alive "$unit"; then
        launch "$unit" bash -c "while sleep 0.1; do [ ! -e '$(value PathExists "$unit")' ] ||
            $(value ExecStart "${unit%.path}.service"); done"
    fi ;;
esac
"""
LAUNCHCTL = r"""
case $1 in
print) alive "${2#system/}" && echo "state = running" || exit 113 ;;
bootout) halt "${2#system/}" ;;
bootstrap)
    pick='/ProgramArguments/,/<\/array>/s/.*<string>\(.*\)<\/string>/\1/p'
    mapfile -t words < <(sed -n "$pick" "$3")
    launch "$(basename "$3" .plist)" "${words[@]}" ;;
esac
"""
SC = r"""
[ "$1" = create ] || [ -f "$S/$2.path" ] || { echo "[SC] OpenService FAILED 1060"; exit 36; }
case $1 in
create | config) printf '%s' "$4" >"$S/$2.path"; printf '%s' "$6" >"$S/$2.start" ;;
query) alive "$2" && echo "STATE : 4  RUNNING" || echo "STATE : 1  STOPPED" ;;
qc) [ "$(cat "$S/$2.start")" != auto ] || echo "START_TYPE : 2   AUTO_START" ;;
start) eval "launch $2 $(cat "$S/$2.path")" ;;
stop) kill "$(cat "$S/$2.pid")" ;;
delete) rm "$S/$2.path" ;;
esac
"""
# What pywin32 does for a service: it runs on another thread, and is told to stop on this one.
PYWIN32 = {
    "win32service.py": "SERVICE_STOP_PENDING = 3\n",
    "win32serviceutil.py": """
class ServiceFramework:
    def __init__(self, args): pass
    def ReportServiceStatus(self, status): print("status", status)
""",
    "servicemanager.py": """
import signal, threading
def Initialize(): pass
def PrepareToHostSingle(kind):
    global service
    service = kind([kind._svc_name_])
def StartServiceCtrlDispatcher():
    signal.signal(signal.SIGTERM, lambda *_: service.SvcStop())
    thread = threading.Thread(target=service.SvcDoRun)
    thread.start()
    while thread.is_alive():
        thread.join(0.05)
""",
}
WSL = {
    "wsl.exe": 'echo $$ >"$S/session.pid"; exec sleep 600',
    "wslpath": r"""
case $1 in -w) echo '\\wsl.localhost\Ubuntu-24.04\' ;; -u) echo "$ZOOMIES_ROOT/mnt/c/Local" ;; esac
""",
    "cmd.exe": r"""
case $3 in *LOCALAPPDATA*) printf 'C:\\Users\\Ann Lee\\Local\r\n' ;; *) printf 'ann\r\n' ;; esac
""",
    "loginctl": 'mkdir -p "$ZOOMIES_ROOT/var/lib/systemd/linger" && touch "$_/$3"',
    "schtasks.exe": r"""
case $1 in
/Query) [ -f "$S/$3" ] ;;
/Create)
    [[ $* != *ONSTART* || -f $S/elevated ]] || { echo "ERROR: Access is denied." >&2; exit 1; }
    touch "$S/$4" ;;
esac
""",
}
