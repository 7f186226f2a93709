import json
import signal

import pytest

from apps.common.engine.errors import InputError
from beltsite.launcher import supervisor as module
from beltsite.launcher.supervisor import Child, Supervisor
from tests.running_site import eventually


@pytest.fixture
def supervisor(tmp_path):
    supervisor = Supervisor(tmp_path / "processes.json")
    yield supervisor
    supervisor.stop()


def test_a_child_that_keeps_dying_is_reported_instead_of_awaited(supervisor, monkeypatch):
    monkeypatch.setattr(module, "LONGEST_PAUSE_S", 0.5)
    supervisor.start(Child("broken", ["false"]))
    with pytest.raises(InputError, match="broken will not start"):
        supervisor.wait_until(lambda: False, "it")


def test_a_child_that_ignores_the_request_to_stop_is_killed(supervisor, tmp_path):
    child = Child("deaf", ["sh", "-c", 'trap "" TERM; touch ready; sleep 60'], grace_s=0.1, options={"cwd": tmp_path})
    supervisor.start(child)
    eventually((tmp_path / "ready").exists)
    supervisor.stop()
    assert child.process.returncode == -signal.SIGKILL


def test_leftovers_are_ended_but_a_stranger_with_a_reused_pid_is_not(supervisor):
    leftover, stranger = Child("leftover", ["sleep", "60"]), Child("stranger", ["sleep", "60"])
    supervisor.start(leftover, stranger)
    record = json.loads(supervisor.record.read_text())
    record["stranger"]["started"] -= 3600
    supervisor.record.write_text(json.dumps(record))
    Supervisor(supervisor.record).end_leftovers()
    assert (leftover.running, stranger.running) == (False, True)
