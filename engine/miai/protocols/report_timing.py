"""The schedule of reports during a search."""

import time

MIN_INTERVAL_PER_REPORT_TIME = 4  # bounds the fraction of time that is spent on building reports


def schedule_next_report(start_time: float, interval_seconds: float) -> float:
    """Return when the next report is due, given that the report begun at `start_time` has just been sent."""
    return start_time + max(interval_seconds, MIN_INTERVAL_PER_REPORT_TIME * (time.monotonic() - start_time))
