"""tools/setup/prepare.sh, with nothing on PATH but stand-ins that record how they were called."""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PREPARE = Path(__file__).resolve().parents[2] / "tools/setup/prepare.sh"
ROOT, USER = "echo 0", "echo 1000"

# Stand-ins for what would reach the network.
NO_FETCHING = """
fetch() { echo "fetched $1"; "$mkdir" -p "$toolkit/cuda$1/bin"; "$cp" fresh "$toolkit/cuda$1/bin/nvcc"; }
fetch_cuda_12() { fetch 12; }
fetch_cuda_13() { fetch 13; }
install_program() { echo "wheel $*"; }
"""


def nvcc(release, compiling="true"):
    return f'[ "$1" = --version ] && echo "Cuda compilation tools, release {release}, V{release}.0" || {compiling}'


def prepare(command, programs):
    """`programs` maps a name to its shell code. Returns the finished process and the calls of apt-get and sudo."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "env").symlink_to(shutil.which("env"))
        for name, code in programs.items():
            program = Path(folder, name)
            program.write_text(f'#!/bin/sh\necho "{name} $*" >>calls\n{code}\n')
            program.chmod(0o755)
        calls = Path(folder, "calls")
        calls.touch()
        script = f'set -euo pipefail; source "$1"; {NO_FETCHING} {command}'
        run = subprocess.run(
            [shutil.which("bash"), "-c", script, "tools/demo", PREPARE],
            cwd=folder,
            env={"PATH": folder, "CUDA_HOME": folder, "mkdir": shutil.which("mkdir"), "cp": shutil.which("cp")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return run, [call for call in calls.read_text().splitlines() if call.startswith(("apt-get", "sudo"))]


class Prepare(unittest.TestCase):
    def test_a_complete_machine_installs_nothing(self):
        programs = dict.fromkeys(["apt-get", "gcc", "g++", "ninja"], "") | {"python3": "exit 1", "nvcc": nvcc("13.4")}
        run, calls = prepare('need_build_tools; echo "${nvcc##*/}"', {**programs, "meson": "echo 1.0.1"})
        self.assertEqual((run.returncode, run.stdout, calls), (0, "nvcc\n", []))

    def test_root_installs_only_what_is_missing(self):
        run, calls = prepare("need_packages gcc ninja-build", {"id": ROOT, "apt-get": "", "gcc": ""})
        self.assertEqual(run.returncode, 0)
        self.assertRegex(calls[-1], "^apt-get .* install .*--no-install-recommends ninja-build$")

    def test_a_user_goes_through_sudo(self):
        run, calls = prepare("need_packages meson", {"id": USER, "apt-get": "", "sudo": ""})
        self.assertEqual(run.returncode, 0)
        self.assertRegex(calls[-1], "^sudo .*apt-get .* install .* meson$")

    def test_what_cannot_be_installed_is_named(self):
        for cause, programs in {
            "no apt-get": {"id": ROOT},
            "no sudo": {"id": USER, "apt-get": ""},
            "could not install": {"id": USER, "apt-get": "", "sudo": "exit 1"},
        }.items():
            with self.subTest(cause):
                run, _ = prepare("need_packages gfortran qemu-user", programs)
                self.assertEqual(run.returncode, 1)
                self.assertRegex(run.stderr, f"^tools/demo: .*{cause}.* gfortran qemu-user\n$")

    def test_other_package_managers_get_their_own_names(self):
        for manager, command in {
            "dnf": "dnf install gcc-c++ libcmocka-devel gmp-devel git",
            "pacman": "pacman -S gcc cmocka gmp git",
        }.items():
            with self.subTest(manager):
                run, _ = prepare("need_packages g++ meson libcmocka-dev libgmp-dev git", {manager: ""})
                self.assertEqual(run.returncode, 1)
                self.assertTrue(run.stderr.endswith(f"as root, run: {command}\n"), run.stderr)

    def test_without_apt_wheels_stand_in_and_optional_packages_are_only_named(self):
        run, _ = prepare("need_packages meson clang-tidy-14; want_packages gfortran qemu-user", {"gfortran": ""})
        self.assertEqual(run.returncode, 0)
        self.assertRegex(run.stdout, r"(?s)^wheel meson meson==.*clang-tidy-14 clang-tidy==14.*skipped.*: qemu-user\n$")


class Toolkit(unittest.TestCase):
    def choose(self, driver, installed):
        """What need_nvcc prints when it is called twice, and then the toolkit that it chose."""
        programs = {"python3": f"echo {driver}" if driver else "exit 1", "fresh": nvcc("12.6")}
        programs |= {"nvcc": installed} if installed else {}
        run, _ = prepare('need_nvcc; need_nvcc; echo "${nvcc#"$PWD"/}"', programs)
        self.assertEqual((run.returncode, run.stderr), (0, ""))
        return run.stdout

    def test_a_toolkit_that_the_driver_can_run_is_kept(self):
        for driver, release in [(None, "12.0"), (1202, "12.6"), (1300, "12.4"), (1300, "13.4")]:
            with self.subTest(driver=driver, release=release):
                self.assertEqual(self.choose(driver, nvcc(release)), "nvcc\n")

    def test_what_is_fetched_follows_the_driver_and_is_fetched_once(self):
        for driver, major in [(None, 13), (1202, 12), (1209, 12), (1300, 13), (1400, 13)]:
            with self.subTest(driver=driver):
                self.assertEqual(self.choose(driver, None), f"fetched {major}\n.toolkit/cuda{major}/bin/nvcc\n")

    def test_a_toolkit_that_will_not_do_is_passed_over_with_the_cause(self):
        for cause, driver, installed, major in [
            ("it is CUDA 11.8, and Sunzi needs 12.0", 1202, nvcc("11.8"), 12),
            ("it is CUDA 13.0, and the driver is for CUDA 12.2", 1202, nvcc("13.0"), 12),
            (
                "cannot compile an empty cuBLAS program: no header",
                1300,
                nvcc("13.0", "{ echo no header; exit 1; }"),
                13,
            ),
            ("it does not run", None, "exit 127", 13),
        ]:
            with self.subTest(cause):
                self.assertRegex(self.choose(driver, installed), f"(?s)Passing over .*{cause}.*cuda{major}/bin/nvcc\n$")

    def test_a_listed_miscompile_and_a_driver_that_is_too_old_are_named(self):
        self.assertIn("miscompile in nvcc 12.8", self.choose(1208, nvcc("12.8")))
        self.assertIn("miscompile in nvcc 13.2", self.choose(None, nvcc("13.2")))
        self.assertIn("525 or later", self.choose(1104, nvcc("12.4")))


if __name__ == "__main__":
    unittest.main()
