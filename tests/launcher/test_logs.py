import logging

from django.db import OperationalError

from beltsite.logs import OutageFilter


def test_an_outage_is_one_line_and_other_faults_keep_their_traceback():
    errors = (OperationalError("refused\nIs it running?"), OperationalError("refused"), ValueError("a bug"))
    records = [logging.makeLogRecord({"msg": "request failed", "exc_info": (type(e), e, None)}) for e in errors]
    logged = [(record.getMessage(), bool(record.exc_info)) for record in filter(OutageFilter().filter, records)]
    assert logged == [("the database does not answer: refused", False), ("request failed", True)]
