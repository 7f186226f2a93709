from apps.jobs.routines import routine
from apps.telemetry import retention, rollups

fold = routine("telemetry.fold_rollups", every_s=10)(rollups.fold)
delete_expired = routine("telemetry.delete_expired", every_s=900)(retention.delete_expired)
