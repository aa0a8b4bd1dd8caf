from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_FLUX: _ClassVar[Kind]
    KIND_VIBRATION: _ClassVar[Kind]
    KIND_ULTRASOUND: _ClassVar[Kind]
    KIND_SOUND: _ClassVar[Kind]
    KIND_CURRENT: _ClassVar[Kind]
KIND_UNSPECIFIED: Kind
KIND_FLUX: Kind
KIND_VIBRATION: Kind
KIND_ULTRASOUND: Kind
KIND_SOUND: Kind
KIND_CURRENT: Kind

class Channel(_message.Message):
    __slots__ = ("name", "unit", "sensor", "position", "axis")
    NAME_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    SENSOR_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    AXIS_FIELD_NUMBER: _ClassVar[int]
    name: str
    unit: str
    sensor: str
    position: str
    axis: str
    def __init__(self, name: _Optional[str] = ..., unit: _Optional[str] = ..., sensor: _Optional[str] = ..., position: _Optional[str] = ..., axis: _Optional[str] = ...) -> None: ...

class Source(_message.Message):
    __slots__ = ("kind", "rate_hz", "channels", "heterodyned", "lead_ns")
    KIND_FIELD_NUMBER: _ClassVar[int]
    RATE_HZ_FIELD_NUMBER: _ClassVar[int]
    CHANNELS_FIELD_NUMBER: _ClassVar[int]
    HETERODYNED_FIELD_NUMBER: _ClassVar[int]
    LEAD_NS_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    rate_hz: float
    channels: _containers.RepeatedCompositeFieldContainer[Channel]
    heterodyned: bool
    lead_ns: int
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., rate_hz: _Optional[float] = ..., channels: _Optional[_Iterable[_Union[Channel, _Mapping]]] = ..., heterodyned: _Optional[bool] = ..., lead_ns: _Optional[int] = ...) -> None: ...

class Capture(_message.Message):
    __slots__ = ("asset", "id", "origin_ns", "duration_ns", "line_hz", "sources", "backfill")
    ASSET_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_NS_FIELD_NUMBER: _ClassVar[int]
    DURATION_NS_FIELD_NUMBER: _ClassVar[int]
    LINE_HZ_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    BACKFILL_FIELD_NUMBER: _ClassVar[int]
    asset: str
    id: str
    origin_ns: int
    duration_ns: int
    line_hz: float
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    backfill: bool
    def __init__(self, asset: _Optional[str] = ..., id: _Optional[str] = ..., origin_ns: _Optional[int] = ..., duration_ns: _Optional[int] = ..., line_hz: _Optional[float] = ..., sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., backfill: _Optional[bool] = ...) -> None: ...

class Block(_message.Message):
    __slots__ = ("capture", "kind", "first_sample", "samples", "counts")
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    FIRST_SAMPLE_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    capture: Capture
    kind: Kind
    first_sample: int
    samples: bytes
    counts: Counts
    def __init__(self, capture: _Optional[_Union[Capture, _Mapping]] = ..., kind: _Optional[_Union[Kind, str]] = ..., first_sample: _Optional[int] = ..., samples: _Optional[bytes] = ..., counts: _Optional[_Union[Counts, _Mapping]] = ...) -> None: ...

class Counts(_message.Message):
    __slots__ = ("data", "is_unsigned", "scales", "offsets")
    DATA_FIELD_NUMBER: _ClassVar[int]
    IS_UNSIGNED_FIELD_NUMBER: _ClassVar[int]
    SCALES_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    is_unsigned: bool
    scales: _containers.RepeatedScalarFieldContainer[float]
    offsets: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, data: _Optional[bytes] = ..., is_unsigned: _Optional[bool] = ..., scales: _Optional[_Iterable[float]] = ..., offsets: _Optional[_Iterable[float]] = ...) -> None: ...

class Burst(_message.Message):
    __slots__ = ("capture", "blocks")
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    capture: Capture
    blocks: _containers.RepeatedCompositeFieldContainer[Block]
    def __init__(self, capture: _Optional[_Union[Capture, _Mapping]] = ..., blocks: _Optional[_Iterable[_Union[Block, _Mapping]]] = ...) -> None: ...

class Reading(_message.Message):
    __slots__ = ("asset", "time_ns", "load_pu", "voltage_pu", "temperatures_c", "backfill", "ambient_c", "currents_a", "voltages_v", "power_factor", "leading", "reverse_flow", "fans_on", "dropped")
    class TemperaturesCEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class CurrentsAEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class VoltagesVEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class DroppedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ASSET_FIELD_NUMBER: _ClassVar[int]
    TIME_NS_FIELD_NUMBER: _ClassVar[int]
    LOAD_PU_FIELD_NUMBER: _ClassVar[int]
    VOLTAGE_PU_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURES_C_FIELD_NUMBER: _ClassVar[int]
    BACKFILL_FIELD_NUMBER: _ClassVar[int]
    AMBIENT_C_FIELD_NUMBER: _ClassVar[int]
    CURRENTS_A_FIELD_NUMBER: _ClassVar[int]
    VOLTAGES_V_FIELD_NUMBER: _ClassVar[int]
    POWER_FACTOR_FIELD_NUMBER: _ClassVar[int]
    LEADING_FIELD_NUMBER: _ClassVar[int]
    REVERSE_FLOW_FIELD_NUMBER: _ClassVar[int]
    FANS_ON_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    asset: str
    time_ns: int
    load_pu: float
    voltage_pu: float
    temperatures_c: _containers.ScalarMap[str, float]
    backfill: bool
    ambient_c: float
    currents_a: _containers.ScalarMap[str, float]
    voltages_v: _containers.ScalarMap[str, float]
    power_factor: float
    leading: bool
    reverse_flow: bool
    fans_on: bool
    dropped: _containers.ScalarMap[str, str]
    def __init__(self, asset: _Optional[str] = ..., time_ns: _Optional[int] = ..., load_pu: _Optional[float] = ..., voltage_pu: _Optional[float] = ..., temperatures_c: _Optional[_Mapping[str, float]] = ..., backfill: _Optional[bool] = ..., ambient_c: _Optional[float] = ..., currents_a: _Optional[_Mapping[str, float]] = ..., voltages_v: _Optional[_Mapping[str, float]] = ..., power_factor: _Optional[float] = ..., leading: _Optional[bool] = ..., reverse_flow: _Optional[bool] = ..., fans_on: _Optional[bool] = ..., dropped: _Optional[_Mapping[str, str]] = ...) -> None: ...

class PushRequest(_message.Message):
    __slots__ = ("block", "reading", "burst")
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    BURST_FIELD_NUMBER: _ClassVar[int]
    block: Block
    reading: Reading
    burst: Burst
    def __init__(self, block: _Optional[_Union[Block, _Mapping]] = ..., reading: _Optional[_Union[Reading, _Mapping]] = ..., burst: _Optional[_Union[Burst, _Mapping]] = ...) -> None: ...

class PushResponse(_message.Message):
    __slots__ = ("request", "refusal", "warning")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    request: int
    refusal: str
    warning: str
    def __init__(self, request: _Optional[int] = ..., refusal: _Optional[str] = ..., warning: _Optional[str] = ...) -> None: ...

class Signal(_message.Message):
    __slots__ = ("kind", "points", "defect", "channel_defects")
    KIND_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    DEFECT_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_DEFECTS_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    points: bytes
    defect: str
    channel_defects: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., points: _Optional[bytes] = ..., defect: _Optional[str] = ..., channel_defects: _Optional[_Iterable[str]] = ...) -> None: ...

class Window(_message.Message):
    __slots__ = ("capture", "index", "recipe", "signals")
    CAPTURE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    capture: Capture
    index: int
    recipe: str
    signals: _containers.RepeatedCompositeFieldContainer[Signal]
    def __init__(self, capture: _Optional[_Union[Capture, _Mapping]] = ..., index: _Optional[int] = ..., recipe: _Optional[str] = ..., signals: _Optional[_Iterable[_Union[Signal, _Mapping]]] = ...) -> None: ...

class SampleRecord(_message.Message):
    __slots__ = ("version", "block", "reading", "burst")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    BLOCK_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    BURST_FIELD_NUMBER: _ClassVar[int]
    version: int
    block: Block
    reading: Reading
    burst: Burst
    def __init__(self, version: _Optional[int] = ..., block: _Optional[_Union[Block, _Mapping]] = ..., reading: _Optional[_Union[Reading, _Mapping]] = ..., burst: _Optional[_Union[Burst, _Mapping]] = ...) -> None: ...

class WindowRecord(_message.Message):
    __slots__ = ("version", "window", "reading")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    version: int
    window: Window
    reading: Reading
    def __init__(self, version: _Optional[int] = ..., window: _Optional[_Union[Window, _Mapping]] = ..., reading: _Optional[_Union[Reading, _Mapping]] = ...) -> None: ...

class EvidenceRecord(_message.Message):
    __slots__ = ("version", "window", "incident", "load_pu")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    INCIDENT_FIELD_NUMBER: _ClassVar[int]
    LOAD_PU_FIELD_NUMBER: _ClassVar[int]
    version: int
    window: Window
    incident: str
    load_pu: float
    def __init__(self, version: _Optional[int] = ..., window: _Optional[_Union[Window, _Mapping]] = ..., incident: _Optional[str] = ..., load_pu: _Optional[float] = ...) -> None: ...

class ReferenceTable(_message.Message):
    __slots__ = ("kind", "values")
    KIND_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    kind: Kind
    values: bytes
    def __init__(self, kind: _Optional[_Union[Kind, str]] = ..., values: _Optional[bytes] = ...) -> None: ...

class Reference(_message.Message):
    __slots__ = ("tables",)
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tables: _containers.RepeatedCompositeFieldContainer[ReferenceTable]
    def __init__(self, tables: _Optional[_Iterable[_Union[ReferenceTable, _Mapping]]] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ("windows", "references")
    WINDOWS_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    windows: _containers.RepeatedCompositeFieldContainer[Window]
    references: _containers.RepeatedCompositeFieldContainer[Reference]
    def __init__(self, windows: _Optional[_Iterable[_Union[Window, _Mapping]]] = ..., references: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ...) -> None: ...

class Prediction(_message.Message):
    __slots__ = ("label", "confidence", "probabilities", "source_weights", "refusal", "awaits_reference")
    class ProbabilitiesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SourceWeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    LABEL_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    AWAITS_REFERENCE_FIELD_NUMBER: _ClassVar[int]
    label: str
    confidence: float
    probabilities: _containers.ScalarMap[str, float]
    source_weights: _containers.ScalarMap[str, float]
    refusal: str
    awaits_reference: bool
    def __init__(self, label: _Optional[str] = ..., confidence: _Optional[float] = ..., probabilities: _Optional[_Mapping[str, float]] = ..., source_weights: _Optional[_Mapping[str, float]] = ..., refusal: _Optional[str] = ..., awaits_reference: _Optional[bool] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("model", "version", "predictions", "ignores_points_of")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    IGNORES_POINTS_OF_FIELD_NUMBER: _ClassVar[int]
    model: str
    version: str
    predictions: _containers.RepeatedCompositeFieldContainer[Prediction]
    ignores_points_of: _containers.RepeatedScalarFieldContainer[Kind]
    def __init__(self, model: _Optional[str] = ..., version: _Optional[str] = ..., predictions: _Optional[_Iterable[_Union[Prediction, _Mapping]]] = ..., ignores_points_of: _Optional[_Iterable[_Union[Kind, str]]] = ...) -> None: ...
