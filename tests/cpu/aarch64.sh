#!/usr/bin/env bash
# Usage: aarch64.sh TEST_BINDING BUILD_ROOT CUDA_INCLUDE
# Cross-compiles the hooks with no engine, which small calls never reach, and forwards some under qemu-user.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
if ! type aarch64-linux-gnu-gcc qemu-aarch64 >/dev/null; then exit 77; fi
test_binding=$(readlink -f "$1")
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
cd "$out"

fixtures=$root/tests/cpu/fixtures
compile() { aarch64-linux-gnu-gcc -std=gnu11 -D_GNU_SOURCE -O1 -Wall -Wextra -Werror -fPIC -fvisibility=hidden "$@"; }
compile -shared -Wl,-z,lazy -I"$root" -I"$2" -I"$2/policy" -isystem "$3" "$root"/cpu/*.[cS] "$root"/cpu/lapack/*.c \
    "$root"/policy/*.c "$root"/shim/common/*.[cS] -o preload.so
compile -shared "$fixtures/tiny.c" -o libtiny.so
compile -shared "$fixtures/plugin.c" ./libtiny.so -o plugin.so
compile -shared "$fixtures/stranger.c" -o stranger.so
compile "$fixtures/host.c" -o host

for level in off calls; do
    SUNZI_LOG=$level qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_PRELOAD=./preload.so ./host l./plugin.so l./stranger.so 2>log
done
grep 'call=dgemm_ type=d m=2 n=1 k=2 path=forwarded reason=memory-bound' log
grep 'call=cblas_dgemm type=d m=1 n=2 k=2 path=forwarded reason=memory-bound' log
grep 'total calls=4 ' log

"$fixtures/build.sh" marked aarch64-linux-gnu-gcc
MARKED=$out/marked PRELOAD=$out/preload.so LAUNCHER='qemu-aarch64 -L /usr/aarch64-linux-gnu -E' "$test_binding"
