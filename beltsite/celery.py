"""The Celery application."""

import os
import warnings

from celery import Celery
from celery.exceptions import SecurityWarning

# Checks would load every view and admin page into each worker.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")
# Celery warns about running as root because of pickled messages, and Beltsite accepts only JSON.
warnings.filterwarnings("ignore", category=SecurityWarning)

app = Celery("beltsite")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()
app.autodiscover_tasks()
