"""Uses the S3 emulator through boto3 at its defaults. Arguments: the endpoint, a bucket and a scratch directory."""

import hashlib
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

endpoint, bucket, directory = sys.argv[1], sys.argv[2], Path(sys.argv[3])
s3 = boto3.client("s3", endpoint_url=endpoint)


def get_status(url, **options):
    try:
        return urllib.request.urlopen(urllib.request.Request(url, **options)).status
    except urllib.error.HTTPError as error:
        return error.code


def test_transfers_of_one_and_of_two_parts():
    for size in (0, 1000, 8 * 1024 * 1024 + 1):
        data = os.urandom(size)
        (directory / "source").write_bytes(data)
        s3.upload_file(directory / "source", bucket, "file")
        s3.copy({"Bucket": bucket, "Key": "file"}, bucket, "copy")
        s3.download_file(bucket, "copy", directory / "target")
        assert (directory / "target").read_bytes() == data
        assert s3.get_object(Bucket=bucket, Key="file")["Body"].read() == data
    assert s3.head_object(Bucket=bucket, Key="file", ChecksumMode="ENABLED")["ChecksumType"] == "COMPOSITE"


def test_etag_and_conditional_read():
    etag = s3.put_object(Bucket=bucket, Key="small", Body=b"solid")["ETag"]
    assert etag == f'"{hashlib.md5(b"solid").hexdigest()}"'
    try:
        s3.get_object(Bucket=bucket, Key="small", IfNoneMatch=etag)
    except ClientError as error:
        assert error.response["Error"]["Code"] == "304"
    else:
        raise AssertionError("If-None-Match was ignored")


def test_listings_of_keys_that_need_encoding():
    keys = ["names/a + b%20.stl", "names/control\x01.stl", "names/상악 모델.stl"]
    for key in keys:
        s3.put_object(Bucket=bucket, Key=key, Body=b"")
    for operation in ("list_objects", "list_objects_v2"):
        pages = s3.get_paginator(operation).paginate(Bucket=bucket, Prefix="names/", PaginationConfig={"PageSize": 1})
        assert [item["Key"] for page in pages for item in page["Contents"]] == keys
    assert bucket in [item["Name"] for item in s3.list_buckets()["Buckets"]]
    assert s3.get_bucket_location(Bucket=bucket)["LocationConstraint"] is None


def test_presigned_urls_of_both_signature_versions():
    target = {"Bucket": bucket, "Key": "signed/a + é.stl"}
    upload = {"method": "PUT", "data": b"solid", "headers": {"content-type": "model/stl"}}
    for client in (s3, boto3.client("s3", endpoint_url=endpoint, config=Config(signature_version="s3v4"))):
        put_url = client.generate_presigned_url("put_object", {**target, "ContentType": "model/stl"})
        assert get_status(put_url, **upload) == 200
        assert get_status(put_url.replace("/signed/", "/other/"), **upload) == 403
        get_url = client.generate_presigned_url("get_object", {**target, "ResponseContentDisposition": "attachment; a=b"})
        with urllib.request.urlopen(get_url) as response:
            assert (response.read(), response.headers["content-disposition"]) == (b"solid", "attachment; a=b")
        assert get_status(get_url, method="DELETE") == 403
    assert get_status(s3.generate_presigned_url("get_object", target, ExpiresIn=-10)) == 403


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
        print(name)
