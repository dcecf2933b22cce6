# Sourced by `miai` and `test`: creates .venv on first use, and updates it when the requirements change.
# All output goes to standard error, since a GTP controller may be reading standard output.
root=$(CDPATH= cd -- "$(dirname -- "$(readlink -f -- "$0")")/.." && pwd)
venv=$root/.venv
version=$(cat "$root/.python-version")

is_supported_python() {
    "$1" -c "import sys; sys.exit(sys.version_info < ($(echo "$version" | tr . ,)))" 2>/dev/null
}

create_venv() {
    for python in "${PYTHON:-python$version}" "${PYTHON:-python3}"; do
        if is_supported_python "$python"; then
            "$python" -m venv --clear "$venv"
            return
        fi
    done
    echo "miai needs Python $version or later: install it, or set PYTHON to its path"
    return 1
}

# $1 is an extra in brackets, or empty. A stamp file records the setup.cfg that was installed.
install_miai() {
    stamp=$venv/installed$1
    checksum=$(cksum <"$root/setup.cfg")
    [ "$(cat "$stamp" 2>/dev/null)" = "$checksum" ] && return
    echo "Installing miai$1 into $venv" >&2
    (
        cd "$root" &&
            { { [ -x "$venv/bin/pip" ] && is_supported_python "$venv/bin/python"; } || create_venv; } &&
            "$venv/bin/python" -m pip install --quiet --editable ".$1"
    ) >&2 </dev/null || return
    echo "$checksum" | tee "$stamp" >"$venv/installed"
}
