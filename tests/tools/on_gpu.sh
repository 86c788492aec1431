#!/bin/sh
# `bench`, `calibrate --save` and `info` on a real card. Run the copy in the build folder. No time is asserted.
set -eu
sunzi=$(dirname "$0")/../../tools/sunzi/sunzi
XDG_CONFIG_HOME=$(mktemp -d)
export XDG_CONFIG_HOME XDG_CACHE_HOME="$XDG_CONFIG_HOME"
trap 'rm -r "$XDG_CONFIG_HOME"' EXIT
if "$sunzi" info | grep -q '^No GPU'; then
    echo 'Skipped: there is no GPU.'
    exit 77
fi
unset SUNZI_POLICY SUNZI_MODULI SUNZI_PRECISION
output=$XDG_CONFIG_HOME/output

"$sunzi" bench d:1024 z:700x500x900 | tee "$output"
test "$(grep -cE '^shape=.* error=[0-9](\.[0-9]+)? moduli=1[3-6] fp64_share=0.00 ' "$output")" = 2
test "$(grep -c '^  multiply .* of the INT8 rate$' "$output")" = 2

"$sunzi" bench d:64/64 dtrsm:512x300 ztrsm:200/4 zher2k:512x300 dpotrf:512 | tee "$output"
test "$(grep -cE '^shape=.* error=[0-9](\.[0-9]+)? ' "$output")" = 5

"$sunzi" bench dgetrs:300x20 zungqr:300x200x100 ztrtri:200 dpotrs:64x1/8 dgetri:64/8 | tee "$output"
test "$(grep -c '^shape=.* predicted_forwarded_ms=' "$output")" = 5

"$sunzi" bench --card | tee "$output"
test "$(grep -cE '^\| .* \| (emulated|forwarded) \| [0-9.e+-]+ \|$' "$output")" = 12

"$sunzi" calibrate --save
"$sunzi" info | grep "Section: .* at $XDG_CONFIG_HOME/sunzi/policy.conf:1"
"$sunzi" info | grep 'Self-test: passed'
