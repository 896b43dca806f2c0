"""A script that installs conda-forge's Valkey into the folder that it is given, or prints why it cannot."""

import asyncio
import sys
import tempfile
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve

_PATIENCE_SECONDS = 300


async def _install(prefix: Path) -> None:
    with tempfile.TemporaryDirectory(dir=prefix.parent) as downloads:
        records = await solve(
            ["conda-forge"],
            ["valkey-server"],
            gateway=Gateway(cache_dir=Path(downloads, "index")),
            virtual_packages=VirtualPackage.detect(),
        )
        await install(records, prefix, cache_dir=Path(downloads, "packages"), show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(asyncio.wait_for(_install(Path(sys.argv[1])), _PATIENCE_SECONDS))
    except Exception as error:  # rattler's errors share no base class.
        print(str(error).partition("\n")[0] or type(error).__name__)
        sys.exit(1)
