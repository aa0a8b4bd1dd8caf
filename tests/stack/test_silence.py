"""Only silence that was seen to be silence may close a window."""

from coilwatch.stream.idle_clock import Silence
from tests.windowing.test_processor import Partition, S, blocks_of, noise


def seconds_counted(answers):
    """Take the second at which the broker gave each answer, and the lag that it told."""
    silence = Silence(appended_ns=0, now_ns=0)
    for at_s, lag in answers:
        silence.note(lag, at_s * S, at_s * S)
    return silence.log_time_ns / S


def quiet(first_s, last_s, lag=0):
    return [(at_s, lag) for at_s in range(first_s, last_s + 1)]


def test_time_passes_at_the_end_of_the_log_but_not_behind_a_backlog():
    assert seconds_counted(quiet(1, 30)) == 30
    assert seconds_counted(quiet(1, 30, lag=5) + quiet(31, 32)) == 2


def test_neither_an_outage_nor_the_time_for_senders_to_return_is_silence():
    assert seconds_counted(quiet(1, 2) + quiet(3, 60, lag=None) + quiet(61, 83)) == 2 + 3
    assert seconds_counted(quiet(1, 2) + quiet(600, 623)) == 2 + 3


def test_an_outage_in_the_middle_of_a_capture_spoils_no_window():
    partition, blocks = Partition(), blocks_of(noise(0.2))
    partition.append(blocks[:2])
    partition.append(blocks[2:], at_s=3600)

    assert [window.defects for window in partition.windows] == [{}]


def test_a_busy_partition_still_closes_the_window_of_a_silent_source():
    partition = Partition()
    partition.append(blocks_of(noise(0.2))[:2])
    for at_s in range(1, 12):
        assert not [window for window in partition.windows if window.asset == "T1"]
        partition.append(blocks_of(noise(0.2), f"other {at_s}"), at_s)

    assert [bool(w.defects) for w in partition.windows if w.asset == "T1"] == [True]
