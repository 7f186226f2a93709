"""What the alarm about an output says."""

from apps.common.engine.messages import define, gettext_noop

NOT_PUBLISHING = define("output.failed", gettext_noop("{output} is not publishing results: {cause}."))
USE_PAGES = define(
    "output.failed.remedy",
    gettext_noop("Watch the belts in Beltsite, not in the SCADA system, and ask an admin to test this output."),
)
