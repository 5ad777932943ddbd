"""Which region a bucket is reached in. Amazon's answer is stood in for, and nothing is sent."""

import pytest
from pyarrow import fs

from pipeline.results.store import s3


@pytest.mark.parametrize(
    ("bucket", "region"), [("in-ireland", "eu-west-1"), ("unknown-to-amazon", "us-gov-west-1")]
)
def test_a_buckets_own_region_comes_before_the_users(monkeypatch, bucket, region):
    def resolve(name):
        if name != "in-ireland":
            raise OSError("Bucket not found")
        return "eu-west-1"

    monkeypatch.setattr(fs, "resolve_s3_region", resolve)
    monkeypatch.setattr(fs, "S3FileSystem", dict)
    monkeypatch.setenv("AWS_REGION", "us-gov-west-1")
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name, raising=False)
    assert s3.connect(f"{bucket}/study")["region"] == region
