#!/usr/bin/env bash
# usage: machine_code.sh (KERNEL.fatbin | KERNEL.cu)... -- NVCC FLAG...
# Reads the kernels' machine code for sm_89. That card runs FP64 at 1/64 of FP32, which no test on a Hopper card would
# notice. A source is compiled again, for the line table that says where each FP64 instruction came from.
# Exits 77 without cuobjdump and nvdisasm.
set -euo pipefail
command -v cuobjdump >/dev/null && command -v nvdisasm >/dev/null || exit 77

kernels=()
while [[ $1 != -- ]]; do kernels+=("$1") && shift; done
shift
cubin=$(mktemp)
trap 'rm -f "$cubin"' EXIT

for kernel in "${kernels[@]}"; do
    if [[ $kernel == *.cu ]]; then
        "$@" -arch=sm_89 -lineinfo -cubin "$kernel" -o "$cubin"
        nvdisasm --print-code --print-line-info "$cubin"
    else
        cuobjdump --dump-sass --gpu-architecture sm_89 "$kernel"
    fi
done | awk '
    function fail(message) { if (!said[message]++) print message; failed = 1 }

    /^\.text\.sunzi_/ { kernel = $1; gsub(/^\.text\.sunzi_|:$/, "", kernel) }
    $1 == "Function" { kernel = substr($3, length("sunzi_") + 1); origin = "its source" }
    $1 == "//##" { origin = $3 }
    $1 ~ /^\/\*[0-9a-f]+\*\/$/ {
        operation = $2 ~ /^@/ ? $3 : $2
        if (operation ~ /^IMMA/) int8[kernel]++
        if (operation !~ /^D(FMA|ADD|MUL|SETP|MNMX|MMA)|F64|64H/) next
        fp64[kernel]++
        # result.h applies alpha, beta and the bias, and adds up steps. fallback.h multiplies what cannot be emulated.
        allowed = kernel ~ /^(fp64_|substitute_|cholesky_|lu_|qr_|invert_tau|copy|probe_product|judge|understudy|sample|verify|report)/
        allowed += kernel ~ /^(chase_|weave_|tear|sort_strings|deflate|find_roots|correct_weights|normalise|mixing)/
        allowed += kernel ~ /^(small_product|rescale|column_moments|centring|ordering|summary|probing|judging|turning)/
        allowed += kernel ~ /^(column_norms|blending|twisting)/
        allowed += kernel ~ /^local_/ && origin ~ /\/(result|fallback)\.h/
        allowed += kernel ~ /^quick_/ && origin ~ /\/result\.h/
        allowed += kernel ~ /^reconstruct_/ && origin ~ /\/(result|fallback|spikes)\.h/
        # A step that digits cannot do goes to the FP64 tensor cores.
        allowed += kernel ~ /^local_/ && operation ~ /^DMMA/
        # The line table charges a few of those to their caller, or to the load beside them. view.h has no arithmetic.
        allowed += kernel ~ /^local_/ && origin ~ /\/local\.cu"/ && operation == "DADD"
        allowed += kernel ~ /^(local|reconstruct)_/ && origin ~ /\/view\.h/
        if (!allowed) fail(kernel " has " operation " from " origin)
    }

    END {
        split("multiply_mma local_real local_complex quick_real quick_complex", multipliers)
        for (i in multipliers) if (!int8[multipliers[i]]) fail(multipliers[i] " does not use the INT8 tensor cores")
        if (!fp64["fp64_real"] || !fp64["reconstruct_real"]) fail("this check cannot see FP64 instructions")
        exit failed
    }'
