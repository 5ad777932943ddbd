"""Reaches S3, or a server that speaks its protocol, as the AWS_* variables say."""

import os
import re
from contextlib import suppress
from functools import cache

from pyarrow import fs

from pipeline.core.errors import InputError

ADVICE = (
    "\nCheck AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and, for another server, AWS_ENDPOINT_URL."
)


def path_of(out: str) -> str | None:
    """BUCKET/PREFIX, or None for a path on a disk. No message repeats the URL, which may hold a secret."""
    url = re.fullmatch(r"([a-zA-Z][\w+.-]*)://(.*)", out, re.DOTALL)
    if url is None:
        return None
    parts = [part for part in url[2].split("/") if part]
    if "?" in url[2] or (parts and re.search("[:@]", parts[0])):
        raise InputError(
            "A results URL is stored in the manifest, so it takes no credentials, host or options. "
            f"Write s3://BUCKET/PREFIX.{ADVICE}"
        )
    if url[1].lower() != "s3" or not parts or {".", ".."} & set(parts):
        raise InputError("A results folder is a path, or s3://BUCKET/PREFIX with no . or .. in it.")
    return "/".join(parts)


def connect(path: str) -> fs.S3FileSystem:
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    try:
        region = (region or "us-east-1") if endpoint else _region_of(path.partition("/")[0], region)
        # A delayed open writes a small file in one request, not three.
        return fs.S3FileSystem(region=region, endpoint_override=endpoint or None, allow_delayed_open=True)
    except (ValueError, OSError) as error:
        raise InputError(f"Cannot open s3://{path}: {error}{ADVICE}") from error


@cache
def _region_of(bucket: str, configured: str | None) -> str:
    """The user's region is often not the bucket's. It serves where Amazon cannot be asked, as in GovCloud."""
    try:
        return str(fs.resolve_s3_region(bucket))
    except OSError:
        if configured:
            return configured
        raise


def check_bucket(filesystem: fs.FileSystem, path: str) -> None:
    bucket = path.partition("/")[0]
    with suppress(OSError):  # Credentials that are good for one prefix may not ask about the bucket.
        if filesystem.get_file_info(bucket).type == fs.FileType.NotFound:
            raise InputError(f"There is no bucket '{bucket}'. Create it, or correct its name.")
