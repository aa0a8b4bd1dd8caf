"""The reference that the baseline gives the models, and its way to them."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from coilwatch.baseline.recordings import learn
from coilwatch.baseline.reference import draft_reference, reference_of, references_from
from coilwatch.features.condition_indicators import measure
from coilwatch.features.network_inputs import View
from coilwatch.generated import coilwatch_pb2 as pb
from coilwatch.models.bundle import SHIPPED
from coilwatch.models.inputs import SourceInput, network_feed
from coilwatch.schema.protobuf import write_window
from coilwatch.schema.reference_messages import fill_reference
from coilwatch.schema.reference_tables import COLUMNS, LOADS, Row
from coilwatch.signals.recording import Track
from coilwatch.signals.sources import Kind
from coilwatch_inference.app import predict
from coilwatch_inference.served_model import ServedModel
from coilwatch_lab.simulator.layout import Layout
from coilwatch_lab.simulator.recorder import record
from coilwatch_lab.simulator.state import State
from coilwatch_lab.simulator.unit import make_unit
from tests.transformers import healthy_baseline

UNIT = make_unit(0, layout=Layout("per_phase"))


def reference(recording, baseline):
    window = next(recording.windows())
    return reference_of(baseline.watch, window.capture, measure(window))


def changed(recording, kind, change):
    track = recording.tracks[kind]
    moved = Track.of(*change(track.source, track.read(0, track.length)))
    return replace(recording, tracks={**recording.tracks, kind: moved})


def test_the_indicators_fill_every_column_in_little_over_a_kilobyte():
    tables = reference(record(UNIT, State(), 0.2, 0), healthy_baseline(UNIT))

    assert np.isfinite(tables[Kind.VIBRATION][:, : LOADS.start]).all()
    assert np.isfinite(tables[Kind.FLUX]).all()
    assert np.isfinite(tables[Kind.ULTRASOUND]).all()
    assert fill_reference(pb.Reference(), tables).ByteSize() < 1_100


@pytest.mark.parametrize("phase", range(3))
def test_of_several_sensors_the_one_that_changed_is_shown(phase):
    def tripled(source, samples):
        return source, samples * np.where(np.arange(3) == phase, 3, 1)[:, None]

    healthy = record(UNIT, State(), 0.6, 0)
    table = reference(changed(healthy, Kind.VIBRATION, tripled), learn([healthy]))[Kind.VIBRATION]

    assert table[Row.NOW, 1] - table[Row.MIDDLE, 1] == pytest.approx(9.5, abs=0.3)


def test_the_order_in_which_flux_is_listed_changes_nothing():
    def upside_down(source, samples):
        return replace(source, channels=source.channels[::-1]), samples[::-1]

    past, now = record(UNIT, State(), 1, 0), record(UNIT, State("short_lower"), 0.2, 1)
    turned_past, turned = (changed(one, Kind.FLUX, upside_down) for one in (past, now))

    expected = reference(now, learn([past]))[Kind.FLUX]
    assert reference(turned, learn([turned_past]))[Kind.FLUX] == pytest.approx(expected, abs=0.1)


def test_flux_with_no_load_and_a_sensor_in_another_unit_give_no_table():
    def in_volts(source, samples):
        channels = tuple(replace(channel, unit="V") for channel in source.channels)
        return replace(source, channels=channels), samples

    idle = changed(record(UNIT, State(load=0.01), 0.2, 0), Kind.VIBRATION, in_volts)

    assert list(reference(idle, healthy_baseline(UNIT))) == [Kind.ULTRASOUND]


@pytest.mark.parametrize("kind", COLUMNS)
@given(data=st.data())
def test_any_table_gives_finite_inputs(kind, data):
    values = st.floats(-65_504, 65_504, width=16) | st.just(np.nan)
    table = data.draw(arrays(np.float16, (len(Row), len(COLUMNS[kind])), elements=values))
    source = SourceInput(kind, np.zeros((1, 2048), np.float32), table)

    for view in (View.CHANGE, View.CHANGE_FIELDS):
        assert all(np.isfinite(part).all() for part in network_feed(view, kind, [source]).values())


def test_the_request_carries_each_windows_reference_and_a_bad_one_spoils_only_itself():
    recording = record(UNIT, State("short_lower"), 0.2, 0)
    sent = fill_reference(pb.Reference(), reference(recording, healthy_baseline(UNIT)))
    cut_short = pb.Reference(tables=[{"kind": "KIND_FLUX", "values": b"12"}])
    windows = [write_window(next(recording.windows()))] * 3
    request = pb.PredictRequest(windows=windows, references=[cut_short, sent, pb.Reference()])

    refused, named, awaiting = predict(ServedModel("gaf", SHIPPED / "gaf"), request).predictions

    assert "shape" in refused.refusal
    assert named.label == "short_lower"
    assert (awaiting.label, awaiting.awaits_reference) == ("unknown", True)


def test_a_reference_does_not_depend_on_its_batch():
    drafts = []
    for unit in (UNIT, make_unit(1)):
        for window in record(unit, State("loose_bolts"), 0.6, 0).windows():
            baseline = healthy_baseline(unit).watch
            drafts += [draft_reference(baseline, window.capture, measure(window)), ()]

    for together, draft in zip(references_from(drafts), drafts, strict=True):
        assert len(together) == (3 if draft else 0)
        np.testing.assert_equal(together, references_from([draft])[0])
