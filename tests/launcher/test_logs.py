import logging

from django.db import OperationalError

from beltsite.logs import OutageFilter


def test_an_outage_is_one_line_and_other_faults_keep_their_traceback(caplog):
    caplog.handler.addFilter(outages := OutageFilter())
    for error in (OperationalError("refused\nIs it running?"), OperationalError("refused"), ValueError("a bug")):
        logging.getLogger(__name__).error("request failed", exc_info=error)
    caplog.handler.removeFilter(outages)
    logged = [(record.getMessage(), bool(record.exc_info)) for record in caplog.records]
    assert logged == [("the database does not answer: refused", False), ("request failed", True)]
