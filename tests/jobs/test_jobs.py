from datetime import timedelta

import pytest
from django.db.models import F

from apps.common.engine.errors import InputError
from apps.jobs import leases, running
from apps.jobs.models import Job, Lease

pytestmark = pytest.mark.django_db


def double(progress, number):
    progress(0.5, "Halfway")
    if number < 0:
        raise InputError("That is negative.")
    return {"double": 2 * number}


def cancel_self(progress):
    running.cancel(progress.job)
    progress(0.5)
    return {"went_on": True}


def start(number, **options):
    return running.start_job(f"{__name__}.double", {"number": number}, title="Doubling", **options)


def outcome(job):
    running.work("jobs")
    job.refresh_from_db()
    return job.state, job.result, job.message


def test_a_job_keeps_its_result_or_the_reason_it_failed():
    assert outcome(start(21)) == ("done", {"double": 42}, "")
    assert outcome(start(-1)) == ("failed", None, "That is negative.")
    assert "internal fault" in outcome(start(None))[2]


def test_a_key_is_queued_once_and_keeps_its_highest_priority():
    first = start(1, key="same")
    again = start(2, key="same", priority=5)
    assert (again.pk, again.priority) == (first.pk, 5)
    outcome(first)
    assert start(3, key="same").pk != first.pk


def test_a_cancelled_job_stops_at_its_next_report():
    assert outcome(running.start_job(f"{__name__}.cancel_self", {}, title="Stopping"))[:2] == ("cancelled", None)


@pytest.mark.parametrize(("attempts", "state"), [(1, "done"), (running.MAX_ATTEMPTS, "failed")])
def test_the_job_of_a_dead_worker_runs_again_but_not_for_ever(attempts, state):
    job = start(1)
    Job.objects.update(state="running", attempts=attempts)
    running.rescue()
    assert outcome(job)[0] == state


@pytest.mark.parametrize("clock_step", [timedelta(minutes=1), timedelta(hours=-1)])
def test_a_lease_has_one_holder_until_it_lapses_whichever_way_the_clock_steps(clock_step):
    with leases.hold("camera") as first, leases.hold("camera") as second:
        assert (first.alive(), second, leases.unheld(["camera", "plc"])) == (True, None, {"plc"})
        Lease.objects.update(expires_at=F("expires_at") - clock_step)
        assert leases.unheld(["camera"]) == {"camera"}
        with leases.hold("camera") as third:
            assert third.alive()
    assert not Lease.objects.exists()
