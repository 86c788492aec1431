#!/usr/bin/env bash
# Usage: aarch64.sh TEST_LOADING BUILD_ROOT CUDA_INCLUDE
# Cross-compiles the shim with the tests' engine, and runs the loader's tests on it under qemu-user.
set -euo pipefail
root=$(dirname "$(readlink -f "$0")")/../..
if ! type aarch64-linux-gnu-gcc qemu-aarch64 >/dev/null; then exit 77; fi
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT

"$root/tests/shim/fixtures/build.sh" "$out" "$3" aarch64-linux-gnu-gcc
aarch64-linux-gnu-gcc -std=gnu11 -D_GNU_SOURCE -O2 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -shared \
    -I"$root" -I"$2" -I"$2/policy" -isystem "$3" "$root"/shim/*.[cS] "$root"/shim/common/*.[cS] "$root"/policy/*.c \
    "$root/tests/shim/engine.c" -Wl,--version-script="$root/shim/exports.map" -lm -o "$out/preload.so"
FIXTURES=$out PRELOAD=$out/preload.so RUNTIME='' LAUNCHER='qemu-aarch64 -L /usr/aarch64-linux-gnu -E' "$1"
