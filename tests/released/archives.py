"""Results folders as earlier releases wrote them. They are never made again.

format-1/ comes from commit 878f9fe, and format-2/ from 69c3635. Each archive holds the folder as `out`, the user's
files beside it, and facts.json: the overrides that made the folder, and its tables as that release showed them.
"""

import json
import tarfile
from pathlib import Path

HERE = Path(__file__).parent


def names(version):
    return sorted(
        f"format-{version}/{file.name.removesuffix('.tar.xz')}"
        for file in HERE.glob(f"format-{version}/*.xz")
    )


def unpack(name, into):
    """Returns the archive's facts."""
    with tarfile.open(HERE / f"{name}.tar.xz") as archive:
        archive.extractall(into, filter="data")
    return json.loads((into / "facts.json").read_text())
