# shellcheck shell=bash
# Sourced by tools/setup/prepare.sh: finds a CUDA toolkit that builds Sunzi and that the driver can run, or fetches one.
# A version is 100 * major + minor. A driver runs the machine code of any toolkit of its own major version, or older.

# NVIDIA lists a miscompile of divergent code from 12.8 until 13.3, so what is fetched lies on either side of those.
first_miscompiling=1208
first_fixed=1303

# NVIDIA's CUDA 12 wheels have no nvcc, so it comes from conda-forge, with a gcc and C headers that are as old as it is.
cuda_12_packages=('cuda-version=12.6' cuda-nvcc-impl cuda-cudart-dev libcublas-dev "gxx_impl_linux-ARCH=12")
cuda_12_wheels=(nvidia-nvtx-cu12==12.6.77)

dotted() { echo "$(($1 / 100)).$(($1 % 100))"; }

# The CUDA version of the driver, or 0 if there is none.
driver_version() {
    python3 -c '
import ctypes
version = ctypes.c_int()
ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
print(version.value // 1000 * 100 + version.value % 1000 // 10)' 2>/dev/null || echo 0
}

nvcc_version() {
    [[ $("$1" --version 2>/dev/null) =~ release\ ([0-9]+)\.([0-9]+) ]] || true
    echo $((100 * ${BASH_REMATCH[1]:-0} + ${BASH_REMATCH[2]:-0}))
}

# objection NVCC DRIVER-VERSION: prints why the toolkit will not do, if so. The flags are those of ptx/meson.build.
objection() {
    local version errors
    version=$(nvcc_version "$1")
    if ((version == 0)); then
        echo 'it does not run'
    elif ((version < 1200)); then
        echo "it is CUDA $(dotted "$version"), and Sunzi needs 12.0 or later"
    elif (($2 >= 1200 && version / 100 > $2 / 100)); then
        echo "it is CUDA $(dotted "$version"), and the driver is for CUDA $(dotted "$2")"
    elif ! errors=$("$1" -std=c++17 -allow-unsupported-compiler -U_GNU_SOURCE -D_DEFAULT_SOURCE -arch=sm_80 -ptx \
        -include cublas_v2.h -include nvtx3/nvToolsExt.h -x cu /dev/null -o /dev/null 2>&1); then
        echo "it cannot compile an empty cuBLAS program: ${errors%%$'\n'*}"
    fi
}

# Each of the next two ends by making .toolkit/cudaMAJOR, which marks the toolkit as complete.

# The wheels hold a toolkit's layout but for its symbolic links.
fetch_cuda_13() {
    say "Fetching NVIDIA's CUDA 13.4 wheels (0.5 GB)"
    local wheels
    mapfile -t wheels < <(grep -o 'nvidia-[^"]*' pyproject.toml)
    install_wheels "${wheels[@]}"
    local library cuda=("$toolkit"/venv/lib/python*/site-packages/nvidia/cu13)
    for library in "${cuda[0]}"/lib/lib*.so.*; do ln -sf "${library##*/}" "${library%.so.*}.so"; done
    ln -sfn lib "${cuda[0]}/lib64"
    ln -sfn "${cuda[0]#"$toolkit"/}" "$toolkit/cuda13"
}

fetch_cuda_12() {
    say 'Fetching CUDA 12.6 from conda-forge (0.5 GB)'
    install_wheels "${cuda_12_wheels[@]}"
    local prefix=$toolkit/conda machine
    machine=$(uname -m)
    conda_install "$prefix" "${cuda_12_packages[@]/ARCH/${machine/x86_64/64}}" ||
        die 'could not install CUDA 12.6 from conda-forge; put a CUDA 12 toolkit on PATH, or update the driver to 580'
    local target=("$prefix"/targets/*-linux) nvtx=("$toolkit"/venv/lib/python*/site-packages/nvidia/nvtx/include/nvtx3)
    cp -r "${nvtx[0]}" "${target[0]}/include/"
    # nvcc looks in its own folder for a host compiler before it looks on PATH.
    ln -sf "$machine-conda-linux-gnu-gcc" "$prefix/bin/gcc"
    ln -sfn conda "$toolkit/cuda12"
}

# Sets `nvcc`.
need_nvcc() {
    local driver why version tried='' major=13
    driver=$(driver_version)
    if ((driver > 0 && driver < 1200)); then
        say "The driver is for CUDA $(dotted "$driver"). Sunzi will build, but forwards every call until it is 525 or later"
    fi
    for nvcc in "$(command -v nvcc)" "${CUDA_HOME:-/usr/local/cuda}/bin/nvcc"; do
        [[ -x $nvcc && ! $nvcc -ef $tried ]] || continue
        tried=$nvcc
        why=$(objection "$nvcc" "$driver")
        if [[ $why ]]; then
            say "Passing over $nvcc: $why"
            continue
        fi
        version=$(nvcc_version "$nvcc")
        if ((version >= first_miscompiling && version < first_fixed)); then
            say "NVIDIA lists a rare miscompile in nvcc $(dotted "$version"). Sunzi tests its kernels on your card before it uses them"
        fi
        return
    done
    if ((driver / 100 == 12)); then major=12; fi
    nvcc=$toolkit/cuda$major/bin/nvcc
    [[ -x $nvcc ]] && return
    "fetch_cuda_$major"
    why=$(objection "$nvcc" "$driver")
    [[ -z $why ]] || die "the toolkit that was fetched will not do: $why"
}
