from apps.jobs.routines import routine
from apps.monitoring import summaries

send_due = routine("monitoring.summarise", every_s=60)(summaries.send_due)
