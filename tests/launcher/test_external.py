"""The commands of docker/compose.yaml, against servers that Beltsite did not start, behind a TLS proxy."""

import contextlib
import subprocess
from pathlib import Path

import httpx
import psycopg
import pytest
import yaml

from beltsite.datadir import DataDir
from beltsite.launcher.parts import PARTS
from beltsite.launcher.supervisor import Child, Supervisor
from tests import plants
from tests.running_site import RunningSite, eventually

COMPOSE = yaml.safe_load((Path(__file__).parents[2] / "docker" / "compose.yaml").read_text())["services"]
THROUGH_PROXY = {"Host": "belts.example", "X-Forwarded-Proto": "https"}


def external_site(folder, name):
    servers = DataDir.chosen().addresses()
    with psycopg.connect(servers.database_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    environment = {
        "DATABASE_URL": servers.database_url.replace("/postgres?", f"/{name}?"),
        "REDIS_URL": servers.redis_url.removesuffix("/0") + "/7",
        "BELTSITE_PUBLIC_URL": "https://belts.example",
        "DJANGO_ALLOW_ASYNC_UNSAFE": "",
    }
    return RunningSite(folder, environment=environment)


@pytest.fixture(scope="module")
def external(servers, tmp_path_factory):
    site = external_site(tmp_path_factory.mktemp("external"), "external")
    assert "Password: " in site.run(*COMPOSE["prepare"]["command"])
    site.load(plants.curve_plant())
    site.api.headers.update(THROUGH_PROXY)
    supervisor = Supervisor(site.folder / "processes.json")
    address = ["--host=127.0.0.1", f"--port={site.port}"]
    with contextlib.ExitStack() as stack:
        stack.callback(supervisor.stop)
        for part in ("web", "live", "scheduler"):
            command = [*site.command, *COMPOSE[part]["command"], *address]
            supervisor.start(Child(part, command, options={"env": site.environment}))
        supervisor.wait_until(site.healthy, "the site")
        yield site


def test_the_compose_file_runs_every_part():
    assert {part: COMPOSE[part]["command"][:2] for part in PARTS} == {part: ["serve", part] for part in PARTS}


def test_a_reading_is_assessed_and_no_private_server_is_made(external):
    external.post("TB-deviation", [7.5])
    eventually(lambda: external.api.get("sections/TB-curve/status/").json()["deviation_mm"] == 7.5)
    assert sorted(path.name for path in external.data_dir.iterdir()) == ["media", "secret-key", "uploads"]


def test_an_https_address_turns_on_redirects_secure_cookies_and_strict_transport(external):
    with httpx.Client(base_url=external.url, trust_env=False) as client:
        assert client.get("/login/").headers["Location"] == "https://belts.example/login/"
        assert client.get("/login/", headers={**THROUGH_PROXY, "Host": "other.example"}).status_code == 400
        headers = client.get("/login/", headers=THROUGH_PROXY).headers
    assert "Secure" in headers["Set-Cookie"]
    assert "max-age=31536000" in headers["Strict-Transport-Security"]
    assert "default-src 'self'" in headers["Content-Security-Policy"]


def test_the_deployment_checks_are_clean(external):
    assert "no issues" in external.run("check", "--deploy", "--fail-level=WARNING")


def test_a_backup_goes_into_another_external_database_but_never_over_one(external, tmp_path):
    backup = external.run("backup", tmp_path).strip()
    over = {**external.environment, "BELTSITE_DATA_DIR": str(tmp_path / "other")}
    refused = subprocess.run([*external.command, "restore", backup], env=over, capture_output=True, text=True)
    assert refused.returncode == 1 and "DATABASE_URL is not empty" in refused.stderr

    copy = external_site(tmp_path, "restored")
    copy.run("restore", backup)
    assert copy.run("dump_plant") == external.run("dump_plant")
    assert (copy.data_dir / "secret-key").read_text() == (external.data_dir / "secret-key").read_text()
