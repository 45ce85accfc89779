import pytest

from tracekb._lines.timestamps import moment_of


@pytest.mark.parametrize(
    ("earlier", "later", "seconds"),
    [
        ("2025-02-28 23:59:50", "2025-03-01T00:00:05", 15),
        ("2024-02-28 23:59:50", "2024-03-01T00:00:05", 86_415),
        ("2026-12-31 23:59:58", "2027-01-01 00:00:03", 5),
        ("E1231 23:59:58", "E0101 00:00:03", 5),
        ("E0229 23:59:58", "E0301 00:00:03", 5),
        ("2026-12-31 23:59:58", "Jan  1 00:00:03", 5),
        ("[23:59:58]", "2027-01-01 00:00:03", 5),
        ("2025-03-09T12:00:00+01:00", "2025-03-09 11:00:07", 7),
    ],
)
def test_the_time_between_two_lines(earlier, later, seconds):
    first, second = moment_of(earlier.encode()), moment_of(later.encode())
    assert (second.since(first), first.since(second)) == (seconds, -seconds)
