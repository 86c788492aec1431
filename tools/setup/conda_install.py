"""usage: conda_install.py PREFIX SPEC...

Installs packages from conda-forge with conda's own library, so that a machine needs no conda.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

import rattler  # type: ignore[import-not-found, unused-ignore]


async def install(prefix: Path, specs: list[str]) -> None:
    # The cache lies beside the prefix, so that files are linked from it and not copied.
    with tempfile.TemporaryDirectory(dir=prefix.parent) as folder:
        cache = Path(folder)
        gateway = rattler.Gateway(cache_dir=cache / "index")
        system = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=system)
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(Path(sys.argv[1]), sys.argv[2:]))
