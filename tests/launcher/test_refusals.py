"""Each mistake in setting up gets one line that names its cause."""

import json
import os
import socket
import subprocess
import zipfile

import pytest

from beltsite.datadir import free_port
from tests.running_site import MANAGE


@pytest.fixture
def refusal(tmp_path):
    def run(*arguments, **environment):
        environment = {**os.environ, "BELTSITE_DATA_DIR": str(tmp_path / "data"), **environment}
        result = subprocess.run([*MANAGE, *map(str, arguments)], env=environment, capture_output=True, text=True)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1), result.stderr
        return result.stderr

    return run


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("DATABASE_URL", "sqlite:///hunter2.db", "must start with postgres://"),
        ("DATABASE_URL", "postgres://me:hunter2/x@127.0.0.1/site", "percent-encode"),
        ("REDIS_URL", f"redis://:hunter2@127.0.0.1:{free_port()}", "Connection refused"),
        ("BELTSITE_PUBLIC_URL", "belts.example", "must start with https://"),
        ("BELTSITE_PUBLIC_URL", "https://belts.example/belts", "must have no path"),
    ],
    ids=["sqlite", "password", "broker", "scheme", "path"],
)
def test_a_bad_setting_is_named_without_its_password(refusal, name, value, cause):
    message = refusal("up", **{name: value})
    assert name in message and cause in message and "hunter2" not in message


def test_a_port_in_use(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in refusal("up", f"--port={taken.getsockname()[1]}")


def test_a_data_folder_that_cannot_be_made(refusal, tmp_path):
    (tmp_path / "data").write_text("a file")
    assert "set BELTSITE_DATA_DIR" in refusal("up")


def test_commands_that_need_a_site_say_so(refusal):
    assert "Start the site with `beltsite up`" in refusal("dump_plant")
    assert "holds no site" in refusal("backup", "site.zip")
    assert "there is no folder" in refusal("backup", "not-mounted/backups")
    assert "no secret key" in refusal("serve", "web")


def backup_file(path, *, version="0.1.0", format=1, dump=b"PGDMP but no more"):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("beltsite-backup.json", json.dumps({"format": format, "version": version}))
        archive.writestr("secret-key", "key")
        archive.writestr("database.dump", dump)
    return path


def test_a_bad_backup_is_refused_before_anything_is_made(refusal, tmp_path):
    path = tmp_path / "site.zip"
    assert "No such file" in refusal("restore", path)
    assert "made by Beltsite 99.0.0" in refusal("restore", backup_file(path, version="99.0.0"))
    assert "that version or later" in refusal("restore", backup_file(path, format=2))
    whole = backup_file(path).read_bytes()
    assert "another key" in refusal("restore", path, BELTSITE_SECRET_KEY="other")
    path.write_bytes(whole.replace(b"no more", b"no mere"))
    assert "database.dump is damaged" in refusal("restore", path)
    path.write_bytes(whole[:-40])
    assert "cut short" in refusal("restore", path)
    assert not (tmp_path / "data").exists()


def test_a_failed_restore_can_be_repeated_and_is_never_started_as_a_site(refusal, tmp_path):
    path = backup_file(tmp_path / "site.zip")
    assert "pg_restore" in refusal("restore", path)
    assert "did not finish" in refusal("up")
    assert "pg_restore" in refusal("restore", path)
