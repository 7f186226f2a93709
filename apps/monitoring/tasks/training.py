from apps.forecasting import training
from apps.jobs.routines import routine


@routine("monitoring.retrain", every_s=3)
def retrain() -> None:
    for section_id, reason in training.training_due():
        training.start_training(section_id, reason)
