"""A results folder on a disk or in S3. Every write replaces a whole file or does nothing."""

import os
import posixpath
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

from pyarrow import fs
from pydantic import ValidationError

from pipeline.core.errors import InputError, explain
from pipeline.results.store import s3
from pipeline.results.store.manifest import FORMAT_VERSION, Manifest

MANIFEST = "manifest.json"


class Folder:
    """Names are relative to the folder and use forward slashes."""

    def __init__(self, out: str | os.PathLike[str]) -> None:
        self.out = os.fspath(out)
        self.local: Path | None = None
        if bucket_path := s3.path_of(self.out):
            self.fs, self.root = s3.connect(bucket_path), bucket_path
        else:
            self.local = Path(self.out).expanduser().resolve()
            self.fs, self.root = fs.LocalFileSystem(), self.local.as_posix()

    def __str__(self) -> str:
        return self.out

    def path(self, name: str) -> str:
        return posixpath.join(self.root, name)

    def holds(self, place: str | Path) -> bool:
        """Whether a path leads into the folder. One that a manifest gives in another form than ours is taken to."""
        resolved = Path(place).resolve()
        return bool(self.local and resolved.is_relative_to(self.local)) or str(place) not in (
            ".",
            str(resolved),
        )

    def read(self, name: str) -> bytes | None:
        try:
            with self.fs.open_input_stream(self.path(name), compression=None) as stream:
                return bytes(stream.read())
        except FileNotFoundError:
            return None

    def read_text(self, name: str) -> str | None:
        data = self.read(name)
        return None if data is None else data.decode("utf-8-sig")

    def write(self, name: str, data: bytes | str) -> None:
        content = data.encode() if isinstance(data, str) else data
        if self.local is None:
            with self.fs.open_output_stream(self.path(name), compression=None) as stream:
                stream.write(content)
            return
        target = self.local / name
        target.parent.mkdir(parents=True, exist_ok=True)
        # Outside the partitions, where no reader's glob finds half a file.
        partial = self.local / f".partial-{os.getpid()}-{id(content)}"
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.delete_file(self.path(name))

    def delete_folder(self, name: str) -> None:
        if self.has(name):
            self.fs.delete_dir(self.path(name))

    def has(self, name: str) -> bool:
        return bool(self.fs.get_file_info(self.path(name)).type != fs.FileType.NotFound)

    def list(self, name: str, suffix: str = ".parquet") -> list[str]:
        """The files at any depth under a subfolder, sorted."""
        found = self.fs.get_file_info(fs.FileSelector(self.path(name), recursive=True, allow_not_found=True))
        return sorted(f.path[len(self.root) + 1 :] for f in found if f.is_file and f.path.endswith(suffix))

    def find_manifest(self) -> Manifest | None:
        try:
            data = self.read(MANIFEST)
        except OSError as error:
            raise InputError(f"Cannot read {self}: {error}{'' if self.local else s3.ADVICE}") from error
        if data is None:
            if self.local is None:
                s3.check_bucket(self.fs, self.root)
            return None
        try:
            manifest = _parsed(data)
        except ValidationError as error:
            raise InputError(
                f"{self}/{MANIFEST} is damaged, or was written by a newer matchrep: {explain(error)}"
            ) from error
        if manifest.format_version > FORMAT_VERSION:
            raise InputError(f"{self} has format {manifest.format_version}. Upgrade matchrep to open it.")
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        self.write(MANIFEST, manifest.model_dump_json(indent=1))

    def manifest(self) -> Manifest:
        manifest = self.find_manifest()
        if manifest is None:
            raise InputError(
                f"{self} is not a results folder: it has no {MANIFEST}. `matchrep run` makes one."
            )
        return manifest


@lru_cache(maxsize=1)  # Every change of a folder reads it again, and 10,000 cells take a second.
def _parsed(data: bytes) -> Manifest:
    return Manifest.model_validate_json(data)


@contextmanager
def new_folder(destination: str | Path) -> Iterator[Folder]:
    """It takes its place only once it is whole."""
    if "://" in str(destination):
        raise InputError("Write to a folder on a disk, and upload that.")
    place = Path(destination).expanduser().resolve()
    if place.exists() and (not place.is_dir() or any(place.iterdir())):
        raise InputError(f"{destination} must be a new or empty folder.")
    place.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=place.parent, prefix=".new-"))
    try:
        yield Folder(scratch / place.name)
        (scratch / place.name).rename(place)
    finally:
        shutil.rmtree(scratch)
