from apps.advice.models.belts import BeltFix, BeltMap, Splice
from apps.advice.models.sections import DistributionHour, SectionAdvice, SectionCause, advice_restarted
from apps.advice.models.work import JobCard, LedgerRevision, Verdict, Work, WorkVerdict

__all__ = [
    "BeltFix",
    "BeltMap",
    "DistributionHour",
    "JobCard",
    "LedgerRevision",
    "SectionAdvice",
    "SectionCause",
    "Splice",
    "Verdict",
    "Work",
    "WorkVerdict",
    "advice_restarted",
]
