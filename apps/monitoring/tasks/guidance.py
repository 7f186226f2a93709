from apps.jobs.routines import routine
from apps.monitoring import diagnosing, ledger, tallies


@routine("monitoring.diagnose", every_s=2)
def diagnose() -> None:
    diagnosing.refresh_causes(budget_s=0.3)


@routine("monitoring.judge", every_s=5)
def judge() -> None:
    ledger.refresh_verdicts(budget_s=1)


@routine("monitoring.tally", every_s=120)
def tally() -> None:
    tallies.keep_ready(budget_s=20)
