"""The product's files, with the text that they mark and the text that they forget to mark."""

from collections.abc import Iterator
from fnmatch import fnmatch
from types import ModuleType

from translations import in_python, in_scripts, in_templates
from translations.texts import ROOT, Text

KINDS = {"apps/**/*.py": in_python, "templates/**/*.html": in_templates, "static/js/**/*.js": in_scripts}
# Only admins and programs read these, so their text need not be marked.
ENGLISH = (
    # The admin site, with the forms and models whose text only it shows.
    *("*admin*", "apps/*/forms.py", "apps/accounts/models.py", "apps/plant/models/*", "apps/common/fields.py"),
    *("apps/dashboard/checklist.py", "apps/commissioning/*", "apps/plc/*", "apps/common/engine/network.py"),
    *("apps/sso/apps.py", "apps/sso/client.py", "apps/sso/trials.py", "apps/publishing/*"),
    # Commands, and the files that they read.
    *("*/management/*", "apps/demo/*", "apps/*/files.py", "apps/imports/by_command.py", "apps/common/operations.py"),
    *("apps/imports/engine/in_memory.py", "apps/flow/engine/row_outflows.py", "apps/plant/loading.py"),
    *("apps/plant/engine/description.py", "apps/plant/engine/routes.py", "apps/plant/engine/ranges.py"),
    *("apps/plant/engine/checks.py", "apps/plant/engine/lookups.py"),
    *("apps/inspections/engine/learning/*", "apps/imaging/engine/edges/training.py", "apps/imaging/engine/encoding.py"),
    *("apps/common/engine/arrays.py", "apps/common/engine/documents.py"),
    # Text that is drawn into pictures, and stored with them.
    *("apps/cameras/engine/overlay.py", "apps/inspections/engine/annotation.py", "apps/inspections/engine/drawing/*"),
    # Receivers and the delivery log, which only admins see. What people are sent is in notices.py and floods.py.
    *(f"apps/notifications/{name}.py" for name in ("api", "delivery", "http_session", "mail_and_chat", "models")),
    *(f"apps/notifications/{name}.py" for name in ("sending", "template_fields", "webhooks", "work_orders")),
    *("apps/notifications/engine/rota.py", "apps/notifications/engine/templates.py", "static/js/receiver-form.js"),
    # What programs send and fetch.
    *("apps/accounts/tokens.py", "apps/readings/posted.py", "apps/readings/engine/samples.py"),
    *("apps/monitoring/metrics.py", "apps/flow/serializers.py", "apps/imaging/engine/rtsp*.py"),
)


def _files() -> Iterator[tuple[str, str, ModuleType]]:
    for pattern, kind in KINDS.items():
        for path in sorted(ROOT.glob(pattern)):
            if "migrations" not in path.parts:
                yield path.relative_to(ROOT).as_posix(), path.read_text(), kind


def marked() -> dict[Text, list[str]]:
    """Each text, with the files that have it."""
    found: dict[Text, list[str]] = {}
    for name, source, kind in _files():
        for text in set(kind.marked(source)):
            found.setdefault(text, []).append(name)
    return found


def unmarked() -> list[str]:
    return [
        f"{name}:{found.line}: {found.text}"
        for name, source, kind in _files()
        if not any(fnmatch(name, pattern) for pattern in ENGLISH)
        for found in kind.unmarked(source)
    ]
