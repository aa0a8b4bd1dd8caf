import asyncio
import os
import time
from datetime import UTC, datetime, timedelta
from threading import Event

import pytest

from coilwatch.files import write_recording
from coilwatch_gateway.inputs.folder_scan import DONE, find_drops
from coilwatch_gateway.inputs.folder_settling import Settling
from coilwatch_gateway.inputs.folder_tree import FolderTree
from tests.deployment import eventually
from tests.gateway.rig import (
    SOURCES,
    Gateway,
    assert_same_signals,
    hum,
    identity,
    samples_of,
    windows_of,
)


@pytest.fixture
def wav(tmp_path):
    def make(seconds=0.2, seed=0):
        recording = hum(seconds, seed, SOURCES[1:])
        write_recording(recording, tmp_path / "made")
        return recording, (tmp_path / "made" / "vibration.wav").read_bytes()

    return make


def drop(path, data, written_s=None):
    path.parent.mkdir(exist_ok=True, parents=True)
    (unfinished := path.with_name(".new")).write_bytes(data)
    if written_s:
        os.utime(unfinished, (written_s, written_s))
    unfinished.rename(path)


def archived(folder, outcome):
    return sorted((folder / outcome).glob("*/*"))


def test_a_file_ends_at_its_own_time_and_none_is_overwritten_or_sent_twice(site, wav):
    folder, written_s = site.drops / "same-name", round(time.time()) - 3600
    (first, data), (second, other) = wav(), wav(seed=1)

    for number, (contents, age_s) in enumerate([(data, 60), (data, 60), (other, 0)], 1):
        drop(folder / "data.wav", contents, written_s - age_s)
        eventually(lambda: len(archived(folder, "done")) == number)  # noqa: B023

    assert sorted(p.read_bytes() for p in archived(folder, "done")) == sorted([data, data, other])
    windows = windows_of(site.deployment, "same-name", 2)
    assert_same_signals(windows, [*first.windows(), *second.windows()])
    assert len(samples_of(site.deployment, "same-name")) == 2
    assert windows[1].capture.origin_ns + windows[1].capture.duration_ns == written_s * 10**9


def test_an_instrument_whose_clock_has_stopped_loses_no_file(site, wav):
    folder, written_s = site.drops / "stopped", round(time.time()) - 3600
    (first, data), (second, other) = wav(), wav(seed=1)

    for number, contents in enumerate([data, other, other], 1):
        drop(folder / "data.wav", contents, written_s)
        eventually(lambda: len(archived(folder, "done")) == number)  # noqa: B023

    windows = windows_of(site.deployment, "stopped", 2)
    assert_same_signals(windows, [*first.windows(), *second.windows()])
    assert len(samples_of(site.deployment, "stopped")) == 2


def test_a_bad_file_is_set_aside_with_its_reason_and_the_next_is_taken(site, wav):
    folder = site.drops / "mixed"
    drop(folder / "notes.wav", b"not a sound")
    drop(folder / os.fsdecode(b"caf\xe9.csv"), b"")
    drop(folder / "tomorrow.wav", wav()[1], time.time() + 86_400)
    drop(folder / "good.wav", wav()[1])
    (folder / "link.wav").symlink_to(folder / "tomorrow.wav")

    eventually(lambda: len(archived(folder, "refused")) == 4)

    reasons = {
        p.stem: p.parent.with_suffix(".txt").read_text() for p in archived(folder, "refused")
    }
    assert "notes.wav" in reasons["notes"]
    assert "in the future" in reasons["tomorrow"]
    assert "symbolic link" in reasons["link"]
    assert len(windows_of(site.deployment, "mixed", 1)) == 1
    assert len(samples_of(site.deployment, "mixed")) == 1


def test_files_wait_while_their_flags_are_wrong(site):
    folder = site.drops / "flagged"
    rows = "\n".join(map(str, hum(sources=SOURCES[1:]).tracks["vibration"].read(0, 2560)[0]))
    drop(folder / "flags.txt", b"--signal vibration --rat 12800")
    drop(folder / "bare.csv", rows.encode())

    eventually(lambda: "--rat" in site.gateway.log.read_text())
    assert site.gateway.metric("gateway_inputs_down", input="folder") == 1
    drop(folder / "flags.txt", b"--signal vibration  # the core\n--rate 12800 --unit g\n")

    assert_same_signals(
        windows_of(site.deployment, "flagged", 1), hum(sources=SOURCES[1:]).windows()
    )


def test_a_folders_rate_is_only_for_files_that_state_none(site, wav):
    recording, data = wav()
    drop(site.drops / "rated" / "flags.txt", b"--rate 8000")
    drop(site.drops / "rated" / "a.wav", data)

    assert_same_signals(windows_of(site.deployment, "rated", 1), recording.windows())


def test_overlapping_logs_give_each_reading_once_and_old_rows_as_history(site, wav):
    folder, now = site.drops / "logged", datetime.now(UTC).replace(microsecond=0)
    drop(folder / "flags.txt", b"--reading temperature=W1,W2 --reading current=I --timezone +02:00")

    def export(name, *rows):
        lines = [
            f"{now + timedelta(hours=2 - ago_h):%Y-%m-%d %H:%M:%S};{cells}" for ago_h, cells in rows
        ]
        drop(folder / name, "\n".join(["Time;W1;W2;I", *lines]).encode())
        eventually(lambda: not (folder / name).exists())

    export("first.csv", (48, "70;71;400"), (2, "80;81;410"), (1, "90;91;420"))
    export("again.csv", (1, "90;91;420"), (0.5, "95;96;425"))
    export("dead-probe.csv", (0.2, "190;;430"), (0, "195;;430"))
    export("wrong-zone.csv", (0, "80;81;410"), (-1, "80;81;410"))
    drop(folder / "beside.wav", wav()[1])

    windows_of(site.deployment, "logged", 1)
    *readings, _ = samples_of(site.deployment, "logged")
    readings.sort(key=lambda reading: reading.time_ns)
    assert [max(r.temperatures_c.values()) for r in readings] == [71, 81, 91, 96, 190, 195]
    assert [r.backfill for r in readings] == [True] + [False] * 5
    assert readings[-1].time_ns == round(now.timestamp()) * 10**9
    assert list(readings[-1].currents_a.values()) == [430]
    (refused,) = archived(folder, "refused")
    assert "--timezone" in refused.parent.with_suffix(".txt").read_text()


def test_a_file_whose_writer_stalls_is_taken_whole(site, wav, tmp_path):
    recording, data = wav(1)
    drop(tmp_path / "drops" / "stalled" / "slow.wav", data[: len(data) // 2])
    flags = "--watch", tmp_path / "drops", "--settle-s", 2
    with Gateway(site.deployment.cluster, tmp_path, *flags) as gateway:
        eventually(lambda: "slow.wav" in gateway.log.read_text())
        with (tmp_path / "drops" / "stalled" / "slow.wav").open("ab") as file:
            file.write(data[len(data) // 2 :])

        assert_same_signals(windows_of(site.deployment, "stalled", 6), recording.windows())


def test_a_kill_in_the_middle_of_a_file_loses_and_doubles_nothing(no_kafka, wav, tmp_path):
    recording, data = wav(30)
    drop(file := tmp_path / "drops" / "T1" / "long.wav", data)
    flags = "--watch", tmp_path / "drops", "--settle-s", 0.1, "--spool-mb", 1
    with Gateway(no_kafka, tmp_path, *flags) as gateway:
        eventually(lambda: gateway.metric("gateway_pushed_back_total", input="folder"))
        assert 0 < len(gateway.spooled()) < 120
        assert file.exists()

        gateway.arguments[-1] = "100"
        gateway.restart()
        eventually(lambda: not file.exists())
        blocks = gateway.spooled()

    whole = [identity(block) for _, block in recording.blocks(blocks[0].capture)]
    assert list(dict.fromkeys(map(identity, blocks))) == whole


def test_companions_go_together_and_unfinished_files_are_left(tmp_path):
    names = "a.cfg a.DAT a.hdr b.cfg c.dat d.tdms d.tdms_index e.wav.part .f.wav flags.txt"
    for name in (*names.split(), "g/flux.csv", "g/vibration.wav.tmp", "done/x/h.wav"):
        drop(tmp_path / name, b"x")

    found = {drop.path.name: drop for drop in find_drops(tmp_path)}

    assert {name: (len(d.paths), d.is_partial) for name, d in found.items()} == {
        "a.cfg": (3, False),
        "b.cfg": (1, True),
        "c.dat": (1, True),
        "d.tdms": (2, False),
        "g": (1, True),
    }
    assert len(list(found["a.cfg"].move(DONE).iterdir())) == 3
    assert found["d.tdms"].is_unchanged()
    (tmp_path / "g" / "flux.csv").write_text("longer")
    assert not found["g"].is_unchanged()


def scan_assets(root, skipped):
    return asyncio.run(FolderTree(root).scan(skipped))


def test_a_share_that_hangs_holds_up_no_other_and_is_taken_when_it_returns(tmp_path, monkeypatch):
    tree, (hung, other), is_back = FolderTree(tmp_path), (tmp_path / "A", tmp_path / "B"), Event()
    drop(hung / "a.wav", b"x")
    drop(other / "b.wav", b"x")

    def find(folder):
        if folder == hung:
            is_back.wait()
        return find_drops(folder)

    def scan_with(folder):
        return scan if folder in (scan := asyncio.run(tree.scan(()))).drops else None

    monkeypatch.setattr("coilwatch_gateway.inputs.folder_tree.find_drops", find)
    assert list(eventually(lambda: scan_with(other)).troubles) == [hung]
    is_back.set()
    assert hung not in eventually(lambda: scan_with(hung)).troubles


def test_a_scan_names_a_stray_file_and_a_bad_folder_and_goes_on(tmp_path):
    for name in ("T1/a.wav", "T2/done/x/a.wav", "busy/a.wav", "lost+found/a", "flags.txt", "b.wav"):
        drop(tmp_path / name, b"x")
    (tmp_path / "Loop").symlink_to("Loop")

    scan = scan_assets(tmp_path, {tmp_path / "busy"})

    assert list(scan.drops) == [tmp_path / "T1"]
    assert scan.troubles.keys() == {tmp_path, tmp_path / "Loop"}
    assert scan.troubles[tmp_path] == "b.wav is in no asset's folder"
    assert list(scan_assets(tmp_path / "gone", ()).troubles) == [tmp_path / "gone"]


def test_a_file_is_due_once_it_has_lain_still_and_an_incomplete_one_much_later(tmp_path):
    settling, folder = Settling(10), tmp_path / "T1"

    def due(now_s, busy=()):
        found = settling.due(scan_assets(tmp_path, busy).drops, busy, now_s)
        return {one.path.name: is_final for one, is_final in found.get(folder, {}).items()}

    for name in ("growing.wav", "cut.wav", "lone.cfg"):
        drop(folder / name, b"x")
    assert due(0) == {}
    drop(folder / "growing.wav", b"xx")
    assert due(9) == {}
    assert due(10) == {"cut.wav": False}

    settling.note_incomplete(next(one for one in find_drops(folder) if one.path.stem == "cut"))
    assert due(15, busy={folder}) == {}
    assert due(19) == {"growing.wav": False}
    assert due(60) == {"cut.wav": True, "lone.cfg": True, "growing.wav": False}
