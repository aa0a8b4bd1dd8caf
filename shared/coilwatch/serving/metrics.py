"""Every Prometheus metric, declared once. No label takes an asset's name."""

from prometheus_client import REGISTRY, Counter, Gauge, Histogram

_SHORT_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_LONG_S = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600)

BUILD = Gauge("coilwatch_build_info", "Always 1.", ["version"])
READY = Gauge("coilwatch_ready", "1 while /readyz succeeds.")
LIVE = Gauge("coilwatch_live", "1 while /healthz succeeds.")
RECORDS_IN = Counter("coilwatch_records_in", "Records processed.", ["topic"])
RECORDS_OUT = Counter("coilwatch_records_out", "Records that Kafka confirmed.", ["topic"])
DEAD_LETTERS = Counter("coilwatch_dead_letters", "Records set aside as malformed.")

PARTITIONS = Gauge("coilwatch_partitions", "Partitions that the replicas must share.")
CONSUMER_LAG = Gauge("coilwatch_consumer_lag", "Records not yet processed.", ["topic", "partition"])
BEHIND_SECONDS = Gauge(
    "coilwatch_behind_seconds", "All input older than this has been processed.", ["partition"]
)
STALLED_SECONDS = Gauge(
    "coilwatch_stalled_seconds", "Since an owned partition last made progress.", ["partition"]
)
DELAYED_ASSETS = Gauge(
    "coilwatch_delayed_assets", "Assets that wait behind their own backfill.", ["partition"]
)
DATA_LOSSES = Counter("coilwatch_data_losses", "Times that a topic lost records.", ["topic"])

WINDOWS = Counter("coilwatch_windows", "Windows cut.")
DEFECTS = Counter("coilwatch_source_defects", "Sources unfit for a window.", ["kind", "defect"])
UNUSED_BLOCKS = Counter("coilwatch_unused_blocks", "Blocks that were repeats, or came too late.")
WINDOWS_CUT_EARLY = Counter("coilwatch_windows_cut_early", "Windows that full buffers forced out.")
BUFFERED_BYTES = Gauge("coilwatch_buffered_bytes", "Samples held for open windows.")

INFERENCE_SECONDS = Histogram(
    "coilwatch_inference_seconds", "Time to classify one batch.", ["model"], buckets=_SHORT_S
)
MODEL = Gauge("coilwatch_model_info", "Always 1.", ["model", "version"])
MODEL_REJECTED = Gauge("coilwatch_model_rejected", "1 while a new bundle is unfit.", ["model"])
VERDICTS = Counter("coilwatch_verdicts", "Windows classified.", ["model", "label"])

MODEL_UP = Gauge("coilwatch_model_up", "1 unless the inference service is absent.", ["model"])
NOT_JUDGED = Counter("coilwatch_not_judged", "Windows that an absent model never saw.", ["model"])
SAMPLE_TO_DECISION_SECONDS = Histogram(
    "coilwatch_sample_to_decision_seconds",
    "From a window's last sample until what it led to is in Kafka.",
    buckets=_LONG_S,
)
SAMPLE_TO_ALARM_SECONDS = Histogram(
    "coilwatch_sample_to_alarm_seconds",
    "From the last sample of the window that raised an alarm until the alarm is in Kafka.",
    buckets=_LONG_S,
)
ALERTS = Counter("coilwatch_alerts", "Alert events published.", ["category", "event"])
ALERTMANAGERS_FAILING = Gauge(
    "coilwatch_alertmanagers_failing", "Alertmanagers whose latest round failed."
)

ASSETS = Gauge("coilwatch_assets", "Assets by health.", ["partition", "health"])
ASSETS_HEARD = Gauge(
    "coilwatch_assets_heard", "Assets by when last heard.", ["partition", "within"]
)
BASELINES = Gauge("coilwatch_baselines", "Assets by their baselines.", ["partition", "status"])
OPEN_ALARMS = Gauge(
    "coilwatch_open_alarms",
    "Incidents that are not closed.",
    ["partition", "category", "severity", "state"],
)
CONDITIONS = Gauge(
    "coilwatch_conditions",
    "Assets in service on which a condition is present.",
    ["partition", "category", "condition"],
)
STALE_ALARMS = Gauge("coilwatch_stale_alarms", "Alarms with no recent data.", ["partition"])
HIGHEST_SCORE = Gauge(
    "coilwatch_highest_baseline_score", "The largest departure; 1 is the threshold.", ["partition"]
)
HIGHEST_LOAD = Gauge("coilwatch_highest_load_ratio", "The largest load, per unit.", ["partition"])
LEAST_MARGIN = Gauge(
    "coilwatch_least_thermal_margin_kelvins",
    "The least that a winding lies below its insulation class's temperature.",
    ["partition"],
)
WATCH_LIST = Gauge("coilwatch_watch_list_assets", "Assets with an advisory.", ["partition"])
HIGHEST_EXCESS = Gauge(
    "coilwatch_highest_winding_excess_kelvins",
    "The most that a winding lies above its expected temperature.",
    ["partition"],
)
HIGHEST_HOT_SPOT = Gauge(
    "coilwatch_highest_hot_spot_celsius", "The highest estimated hot spot.", ["partition"]
)
HIGHEST_AGEING_RATE = Gauge(
    "coilwatch_highest_ageing_ratio", "The fastest ageing; 1 is the normal rate.", ["partition"]
)
MOST_LIFE_USED = Gauge(
    "coilwatch_most_life_used_seconds", "The most normal life that an asset used.", ["partition"]
)
LEAST_SPARE_LOAD = Gauge(
    "coilwatch_least_spare_load_ratio",
    "The least load, per unit, that could be added at the normal ageing rate.",
    ["partition"],
)

TAKEN = Counter("coilwatch_gateway_taken", "Blocks and readings taken.", ["input"])
REFUSED = Counter("coilwatch_gateway_refused", "Requests, messages and files refused.", ["input"])
WARNED = Counter(
    "coilwatch_gateway_warned", "Readings taken with a value dropped or a new time.", ["input"]
)
PUSHED_BACK = Counter("coilwatch_gateway_pushed_back", "Offers that found no room.", ["input"])
THROTTLED_SECONDS = Counter(
    "coilwatch_gateway_throttled_seconds", "Time that assets waited for their throughput."
)
INPUTS_DOWN = Gauge(
    "coilwatch_gateway_inputs_down", "Brokers, folders and registers that fail.", ["input"]
)
KAFKA_UP = Gauge("coilwatch_gateway_kafka_up", "0 while the gateway cannot publish.")
SPOOL_BYTES = Gauge("coilwatch_spool_bytes", "Records on disk that Kafka has yet to confirm.")
SPOOL_CAPACITY_BYTES = Gauge("coilwatch_spool_capacity_bytes", "The most that the spool holds.")
SPOOL_FULL = Gauge("coilwatch_spool_full", "1 while the gateway pushes back.")

_SERVED_ONLY_BY = {
    "gateway": {THROTTLED_SECONDS, KAFKA_UP, SPOOL_BYTES, SPOOL_CAPACITY_BYTES, SPOOL_FULL},
    "windowing": {PARTITIONS, WINDOWS, WINDOWS_CUT_EARLY, UNUSED_BLOCKS, BUFFERED_BYTES},
    "alerting": {
        PARTITIONS,
        SAMPLE_TO_DECISION_SECONDS,
        SAMPLE_TO_ALARM_SECONDS,
        ALERTMANAGERS_FAILING,
    },
}


def drop_others(service: str) -> None:
    """A metric without labels exists from the start: every service would say that Kafka is down."""
    if service == "box":
        return
    every = {metric for own in _SERVED_ONLY_BY.values() for metric in own}
    for metric in every - _SERVED_ONLY_BY.get(service, set()):
        REGISTRY.unregister(metric)
