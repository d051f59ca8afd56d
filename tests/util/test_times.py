import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from pmsim import InputError
from pmsim.clock import times
from pmsim.clock.calendar import PLAIN
from pmsim.util.chance import Chance
from pmsim.util.durations import DAY, WEEK, format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Mon 21:00", 21),
        ("monday 9:00", 9),
        ("Tue 9:00 pm", 45),
        ("TUE. 12 AM", 24),
        ("d9 07:30", 199.5),
    ],
)
def test_times_are_read_as_people_write_them(text, hours):
    assert PLAIN.parse(text) == hours * 3600


@pytest.mark.parametrize(
    ("text", "seconds"), [("30 min", 1800), ("1h30m", 5400), ("1.5 Hours", 5400)]
)
def test_durations_are_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("parse", "text", "cause"),
    [
        (parse_duration, "30", "ambiguous"),
        (parse_duration, "-5m", "not a duration"),
        (PLAIN.parse, "09:00", "names no day"),
        (PLAIN.parse, "Mon 09:00 UTC", "time zone"),
        (PLAIN.parse, "Mon 09:00+02:00", "time zone"),
        (PLAIN.parse, "Mon 9:00 pm EST", "time zone"),
        (PLAIN.parse, "Mon 25:00", "not a time of day"),
        (times.parse_hours, "08:00-08:00", "empty or a whole day"),
    ],
)
def test_unclear_times_are_refused_by_name(parse, text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@settings(max_examples=500)
@given(st.integers(0, 40 * DAY) | st.integers(0, times.MAX_DAYS * DAY))
@example(WEEK - 1)
@example(WEEK)
def test_what_is_written_reads_back(time):
    assert PLAIN.parse(PLAIN.format(time)) == time
    assert PLAIN.parse(PLAIN.say(time)) == time
    assert parse_duration(format_duration(time)) == time


def test_keyed_draws_are_uniform_and_independent():
    one, other = ([Chance(key).uniform(900 * n) for n in range(5000)] for key in "ab")
    assert stats.kstest(one, "uniform").pvalue > 0.001
    assert abs(stats.pearsonr(one, other)[0]) < 0.05
    assert abs(stats.pearsonr(one[1:], one[:-1])[0]) < 0.05
