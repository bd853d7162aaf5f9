#!/bin/sh
# Joins this machine to the Zoomies fleet whose controller served this script.
#
#   sh install.sh --controller URL --join-token TOKEN     install and join; run again, upgrade
#   sh install.sh --force --controller URL --join-token TOKEN     join again
#   sh install.sh --uninstall
#   sh install.sh --help
#
# Nothing runs until the last line, so a download that was cut short does nothing.
set -eu

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

find_python() {
    for name in "${ZOOMIES_PYTHON:-}" python3 python3.14 python3.13 python3.12 python3.11; do
        path=$(command -v "$name") || continue
        "$path" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
        "$path" -c 'import ensurepip' 2>/dev/null || "$path" -c 'import pip' 2>/dev/null || continue
        printf '%s\n' "$path"
        return
    done
    fail "Zoomies needs Python 3.11 or later with its venv module, and this machine has none.
Install it, and run the same line again. The token has not been used.
  Ubuntu 24.04, Debian 12:  sudo apt-get install python3 python3-venv
  Fedora, RHEL 9:           sudo dnf install python3.12
  macOS:                    brew install python
For a Python that is not on the PATH, set ZOOMIES_PYTHON to its full path."
}

put() {
    mkdir -p "$(dirname "$scratch/$1")"
    cat >"$scratch/$1"
}

unpack() {
    : @MODULES@
}

main() {
    python=$(find_python)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 130' INT TERM
    unpack || fail "cannot write to $scratch: free some space, and try again"

    needs_root=yes
    : >"$scratch/arguments"
    for word in "$@"; do
        printf '%s\n' "$word" >>"$scratch/arguments"
        case $word in --no-service | --help | -h) needs_root= ;; esac
    done

    set -- "$python" -I -B "$scratch" "$scratch/arguments"
    if [ -n "$needs_root" ] && [ "$(id -u)" != 0 ]; then
        command -v sudo >/dev/null ||
            fail "the service needs root: run this as root, or add --no-service. The token has not been used."
        kept=http_proxy,https_proxy,no_proxy,HTTP_PROXY,HTTPS_PROXY,NO_PROXY,PIP_INDEX_URL,ZOOMIES_ROOT
        set -- sudo --preserve-env="$kept" "$@"
    fi
    # Standard input is this script, so any question goes to the terminal.
    if (: </dev/tty) 2>/dev/null; then "$@" </dev/tty; else "$@" </dev/null; fi
}

main "$@"
