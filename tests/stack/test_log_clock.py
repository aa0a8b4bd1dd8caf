"""Only silence that was seen to be silence may close a window."""

from coilwatch.stream.log_clock import LogClock

S = 10**9


def clock_after(answers):
    """Take the second at which the broker gave each answer, and the lag that it told."""
    clock = LogClock(appended_ns=0, now_ns=0)
    for at_s, lag in answers:
        clock.note(0, lag, at_s * S, at_s * S)
    return clock


def seconds_counted(answers):
    return clock_after(answers).log_time_ns / S


def quiet(first_s, last_s, lag=0):
    return [(at_s, lag) for at_s in range(first_s, last_s + 1)]


def test_time_passes_at_the_end_of_the_log_but_not_behind_a_backlog():
    assert seconds_counted(quiet(1, 30)) == 30
    assert seconds_counted(quiet(1, 30, lag=5) + quiet(31, 32)) == 2


def test_neither_an_outage_nor_the_time_for_senders_to_return_is_silence():
    assert seconds_counted(quiet(1, 2) + quiet(3, 60, lag=None) + quiet(61, 83)) == 2 + 3
    assert seconds_counted(quiet(1, 2) + quiet(600, 623)) == 2 + 3


def test_a_partition_that_always_has_lag_is_only_a_second_behind():
    clock = LogClock(appended_ns=0, now_ns=0)
    for at_s in range(1, 100):
        clock.note(taken_to=10 * at_s, lag=3, asked_ns=at_s * S, answered_ns=at_s * S)
        clock.take(10 * at_s + 10, appended_ns=at_s * S, waited_ns=0, now_ns=at_s * S)

    assert (clock.log_time_ns, clock.behind_ns(100 * S)) == (99 * S, S)


def test_a_new_owner_behind_a_backlog_has_no_time_and_knows_the_backlogs_age():
    clock = LogClock(appended_ns=0, now_ns=0)
    clock.note(taken_to=0, lag=1000, asked_ns=0, answered_ns=0)
    clock.take(10, appended_ns=0, waited_ns=600 * S, now_ns=S)

    assert (clock.log_time_ns, clock.behind_ns(S)) == (None, 600 * S)


def test_after_a_long_outage_it_is_behind_until_the_senders_have_had_time_to_return():
    assert clock_after(quiet(1, 2) + quiet(600, 610)).behind_ns(610 * S) == 608 * S
    assert clock_after(quiet(1, 2) + quiet(600, 623)).behind_ns(623 * S) == 0
