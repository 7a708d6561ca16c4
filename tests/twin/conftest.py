"""Report how much the twin's tests really compared."""

from collections import Counter

import pytest


@pytest.fixture
def tally(request):
    """A test's counts, which travel with its report so that parallel runs add up too."""
    counts = Counter()
    yield counts
    request.node.user_properties.append(("twin", dict(counts)))


def pytest_terminal_summary(terminalreporter):
    total = Counter()
    for reports in terminalreporter.stats.values():
        for report in reports:
            total.update(dict(getattr(report, "user_properties", ())).get("twin"))
    if total:
        terminalreporter.section("compared with the twin")
        for what, count in sorted(total.items()):
            terminalreporter.line(f"{count:>9,} {what}")
