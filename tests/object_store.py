"""A real S3-compatible server, SeaweedFS, on spare loopback ports."""

import json
import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from tests.requirements import require
from tests.servers import spare_port, wait_for

KEY, SECRET, BUCKET = "test-key", "test-secret", "citysafe"
# Without these boto would look for credentials in the home folder, and then at a metadata address.
ENVIRONMENT = {
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


class Bucket:
    """A prefix of its own in the one bucket, since a young server takes 15 seconds over a second bucket."""

    def __init__(self, store):
        self.client, self.name, self.prefix = store.client, BUCKET, f"{uuid.uuid4().hex}/"
        self.url = f"s3://{self.name}/{self.prefix}?endpoint_url={store.url}"

    def names(self):
        """Every stored file, as the site names it."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name, Prefix=self.prefix)
        return sorted(
            each["Key"].removeprefix(self.prefix) for page in pages for each in page.get("Contents", ())
        )


class ObjectStore:
    def __init__(self):
        require(shutil.which("weed"), "SeaweedFS is not installed")
        self.folder = Path(tempfile.mkdtemp(prefix="citysafe-s3-"))
        ports = set()
        while len(ports) < 8:
            ports.add(spare_port())
        parts = [
            f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")
        ]
        self.ports = dict(zip(parts, ports, strict=True))
        self.url = f"http://127.0.0.1:{self.ports['s3.port']}"
        credentials = [{"accessKey": KEY, "secretKey": SECRET}]
        identity = {
            "name": "tests",
            "credentials": credentials,
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (self.folder / "identities.json").write_text(json.dumps({"identities": [identity]}))
        self.client = boto3.session.Session(KEY, SECRET, region_name="us-east-1").client(
            "s3", endpoint_url=self.url, config=Config(retries={"total_max_attempts": 1})
        )
        self.start()

    def start(self):
        options = self.ports | {
            "dir": self.folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",  # no election to wait for
            "master.volumeSizeLimitMB": 256,
            "volume.max": 100,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": self.folder / "filer.sock",
            "s3": "true",
            "s3.config": self.folder / "identities.json",
            "s3.ip.bind": "127.0.0.1",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = ["weed", "server", *(f"-{name}={value}" for name, value in options.items())]
        environment = {"PATH": os.environ["PATH"], "WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=environment, stdout=log, stderr=log)
        wait_for(self._stores_files, "SeaweedFS")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_bucket(self):
        """Its `url` is a value for `CITYSAFE_STORAGE_URL`."""
        return Bucket(self)

    def _stores_files(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(BotoCoreError, ClientError):
            if not self.client.list_buckets()["Buckets"]:
                self.client.create_bucket(Bucket=BUCKET)
            return self.client.put_object(Bucket=BUCKET, Key="probe", Body=b"probe")
