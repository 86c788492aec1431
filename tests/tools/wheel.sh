#!/usr/bin/env bash
# usage: wheel.sh WHEEL PYTHON OLD_GLIBC
# Installs the wheel outside the checkout in the ways that users do, and runs programs through it. PYTHON has NumPy,
# and OLD_GLIBC is the sysroot of the oldest glibc that the wheel's tag admits.
set -euo pipefail
wheel=$(realpath "$1")
python=$(realpath -s "$2")
old=$(realpath "$3")
HOME=$(realpath "$(mktemp -d)")
trap 'rm -rf "$HOME"' EXIT
cd "$HOME"
unset "${!SUNZI_@}" XDG_CONFIG_HOME XDG_CACHE_HOME PYTHONUSERBASE LD_PRELOAD
export CUDA_VISIBLE_DEVICES=

# expect PATTERN COMMAND...
expect() {
    local output
    output=$("${@:2}" 2>&1) && grep -qE -e "$1" <<<"$output" && return
    printf '%s\nshould succeed and print %s, but printed:\n%s\n' "${*:2}" "$1" "$output" >&2
    exit 1
}

expect '-py3-none-.*manylinux_2_17_' basename "$wheel"
python3 -m venv 'new venv'
pip=("$HOME/new venv/bin/python" -m pip --disable-pip-version-check)
expect 'Successfully installed sunzi-' "${pip[@]}" install --no-index "$wheel"
sunzi="$HOME/new venv/bin/sunzi"
IFS=- read -r _ version _ <<<"${wheel##*/}"
expect "^sunzi $version$" "$sunzi" --version
test -f 'new venv/share/man/man1/sunzi.1'
test -f 'new venv/share/sunzi/builtin.conf'

job='
import numpy as np
a = np.random.default_rng(1).standard_normal((600, 600))
assert np.allclose(np.linalg.solve(a, a @ a), a)'
expect 'summary routine=scipy_cblas_dgemm64_ .* calls=1 ' "$sunzi" run --cpu -- "$python" -c "$job"
expect 'summary routine=scipy_dgesv_64_ .* calls=1 ' "$sunzi" run --cpu -- "$python" -c "$job"

# As pipx links to it.
ln -s "$sunzi" link
expect '/new venv/lib/libsunzi.so$' ./link run -- cat /proc/self/maps

# pip refuses --user in a virtual environment, and this gives the same tree.
expect 'Successfully installed' "${pip[@]}" install --no-index --ignore-installed --prefix .local "$wheel"
expect '/.local/lib/libsunzi-cpu.so$' .local/bin/sunzi run --cpu -- cat /proc/self/maps

loader=("$old"/lib64/ld-2.*.so --library-path "$old/lib64")
expect 'path=emulated' "${loader[@]}" "$sunzi" explain --device T4 dsyevd 4096 4096
expect '^glibc 2\.17$' env LD_BIND_NOW=1 LD_PRELOAD='.local/lib/libsunzi.so .local/lib/libsunzi-cpu.so' \
    "${loader[@]}" "$old/usr/bin/getconf" GNU_LIBC_VERSION

expect 'Successfully uninstalled' "${pip[@]}" uninstall --yes sunzi
test -z "$(find 'new venv' -type f -name '*sunzi*')"
echo "${wheel##*/} installs and runs."
