from apps.jobs.routines import routine
from apps.vision.inspections import intake, retention

attend_to_runs = routine("vision.attend_to_runs", every_s=5)(intake.attend_to_runs)
delete_stray_files = routine("vision.delete_stray_run_files", every_s=3600)(retention.delete_stray_files)
