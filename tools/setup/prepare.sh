# shellcheck shell=bash
# Sourced by the scripts in tools/ from the root of the tree: installs what is missing, and configures a build.
# What is already there is found without the network. Whatever is fetched without apt stays in .toolkit/.

toolkit=$PWD/.toolkit
PATH=$toolkit/bin:$PATH

# shellcheck source=tools/setup/toolkit.sh
source "${BASH_SOURCE[0]%/*}/toolkit.sh"

say() { printf '\n== %s\n' "$*"; }

die() {
    printf '%s: %s\n' "$0" "$*" >&2
    exit 1
}

on_path() { command -v "$1" >/dev/null; }

compiles_with() { "$1" -E -include "$2" -x c /dev/null &>/dev/null; }

# Looks for what a Debian package provides, so that a copy from elsewhere, or on another distribution, will do.
provided() {
    case $1 in
    gcc-aarch64-linux-gnu) on_path aarch64-linux-gnu-gcc ;;
    libblas-test) compgen -G '/usr/lib/*/blas/xblat3d' >/dev/null ;;
    libblas64-3) compgen -G '/usr/lib/*/blas64/libblas64.so.3' >/dev/null ;;
    libc6-dev-arm64-cross) compiles_with aarch64-linux-gnu-gcc stdio.h ;;
    libclang-rt-dev) compgen -G "$(clang -print-runtime-dir 2>/dev/null)/libclang_rt.fuzzer*.a" >/dev/null ;;
    libcmocka-dev) compiles_with gcc cmocka.h ;;
    libgmp-dev) compiles_with gcc gmp.h ;;
    liblapack3) compgen -G '/usr/lib/*/lapack/liblapack.so.3' >/dev/null ;;
    libmpfr-dev) compiles_with gcc mpfr.h ;;
    libopenblas*-pthread) compgen -G "/usr/lib/*/$(sed -E 's/^lib|-?0//g' <<<"$1")/lib*.so.0" >/dev/null ;;
    ninja-build) on_path ninja ;;
    openmpi-bin) on_path mpirun ;;
    python3-venv) python3 -c 'import ensurepip' 2>/dev/null ;;
    qemu-user) on_path qemu-aarch64 ;;
    *) on_path "$1" ;;
    esac
}

# The wheel that stands in for a Debian package where there is no apt, as PROGRAM WHEEL.
wheel_for() {
    case $1 in
    meson) echo meson meson==1.0.1 ;;
    ninja-build) echo ninja ninja==1.11.1.4 ;;
    clang-format-14 | clang-tidy-14) echo "$1 ${1%-14}==14.0.6" ;;
    esac
}

# name_under MANAGER PACKAGE: what dnf or pacman calls a Debian package.
name_under() {
    case $1:$2 in
    dnf:g++) echo gcc-c++ ;;
    dnf:libcmocka-dev) echo libcmocka-devel ;;
    dnf:lib*-dev) echo "${2:3}el" ;;
    dnf:pkg-config) echo pkgconf-pkg-config ;;
    dnf:python3-venv) echo python3 ;;
    dnf:shellcheck) echo ShellCheck ;;
    pacman:g++) echo gcc ;;
    pacman:lib*-dev) echo "${2:3:-4}" ;;
    pacman:pkg-config) echo pkgconf ;;
    pacman:python3*) echo python ;;
    *) echo "$2" ;;
    esac
}

# Takes from PyPI what it has. If anything else is missing, this names all of it and stops.
install_without_apt() {
    local package program wheel manager='' names=()
    if on_path dnf; then manager=dnf; elif on_path pacman; then manager=pacman; fi
    for package; do [[ $(wheel_for "$package") ]] || names+=("$(name_under "$manager" "$package")"); done
    if ((${#names[@]})); then
        case $manager in
        dnf) die "packages are missing; as root, run: dnf install ${names[*]}" ;;
        pacman) die "packages are missing; as root, run: pacman -S ${names[*]}" ;;
        *) die "there is no apt-get here; install what Debian calls: ${names[*]}" ;;
        esac
    fi
    for package; do
        read -r program wheel <<<"$(wheel_for "$package")"
        install_program "$program" "$wheel"
    done
}

need_packages() {
    local package missing=() as_root=()
    for package; do provided "$package" || missing+=("$package"); done
    ((${#missing[@]})) || return 0
    if ! on_path apt-get; then
        install_without_apt "${missing[@]}"
        return
    fi

    local by_hand="as root, run: apt-get update && apt-get install ${missing[*]}"
    if [[ $(id -u) != 0 ]]; then
        on_path sudo || die "packages are missing and there is no sudo; $by_hand"
        as_root=(sudo)
    fi
    say "Installing ${missing[*]}"
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    # One dead third-party source fails the update, and need not stop the installation.
    "${apt[@]}" update || true
    "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install the missing packages; $by_hand"
}

# For what only some tests need. They skip where there is no apt to install it.
want_packages() {
    local package missing=()
    if on_path apt-get; then need_packages "$@"; fi
    for package; do on_path apt-get || provided "$package" || missing+=("$package"); done
    ((${#missing[@]} == 0)) || say "Some tests will be skipped, for want of what Debian calls: ${missing[*]}"
}

install_wheels() {
    say "Installing $* into .toolkit/"
    if ! "$toolkit/venv/bin/python" -m pip --version &>/dev/null; then
        need_packages python3-venv
        python3 -m venv --clear "$toolkit/venv" || die "could not make a Python environment in $toolkit"
    fi
    # Reinstalling repairs a broken download, and the absolute paths in a tree that was moved.
    "$toolkit/venv/bin/python" -m pip install --quiet --disable-pip-version-check --force-reinstall \
        --only-binary :all: "$@" || die "could not install from PyPI: $*"
}

# conda_install PREFIX SPEC...
conda_install() {
    "$toolkit/venv/bin/python" -c 'import rattler' &>/dev/null || install_wheels py-rattler==0.30.0
    rm -rf "$1"
    "$toolkit/venv/bin/python" tools/setup/conda_install.py "$@"
}

# Puts one program from a wheel on PATH. The environment's own python3 stays off it: tests need the user's.
install_program() {
    local program=$1 wheel=$2
    install_wheels "$wheel"
    mkdir -p "$toolkit/bin"
    ln -sf "$(find "$toolkit/venv" -type f -path "*/bin/${program%-14}" -print -quit)" "$toolkit/bin/$program"
    hash -r
}

need_program() { "$1" --version &>/dev/null || install_program "$@"; }

need_build_tools() {
    need_packages gcc g++ meson ninja-build python3
    # Ubuntu 22.04's Meson is older than meson.build allows.
    if [[ $(meson --version) == 0.* ]]; then install_program meson meson==1.0.1; fi
    need_nvcc
}

# configure FOLDER [MESON OPTION]...: shows Meson's output only when it fails.
configure() {
    local output again=()
    if [[ -f $1/meson-private/coredata.dat ]]; then again=(--reconfigure); fi
    output=$(meson setup "${again[@]}" "$1" -Dnvcc="$nvcc" "${@:2}" 2>&1) && return
    printf '%s\n' "$output" >&2
    return 1
}
