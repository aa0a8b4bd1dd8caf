"""The pipeline's health: one verdict, the tiles that explain it, and then the stages."""

from grafana_foundation_sdk.models.common import BigValueTextMode
from grafana_foundation_sdk.models.dashboard import Dashboard, Panel

from tools.dashboards import stages
from tools.dashboards.page import page
from tools.dashboards.panels import tile
from tools.dashboards.queries import (
    OUR_JOBS,
    increase,
    over_partitions,
    select,
    share_of_partitions,
)

_NEEDS_ONE = ((None, "red"), (1, "green"))
_NAMED = BigValueTextMode.VALUE_AND_NAME

_UP = select("up", OUR_JOBS)
_READY = select("coilwatch_ready")
_KAFKA_UP = select("coilwatch_gateway_kafka_up")
_MODEL_UP = select("coilwatch_model_up")
_LOSSES = increase("coilwatch_data_losses_total", "1h")
_AT_WORK = share_of_partitions(f"{stages.STALLED} < 60", owners=2)


def build() -> Dashboard:
    rows = {"At a glance": _glance()} | stages.rows()
    meaning = "Whether samples are being turned into alarms, and if not, where they stop."
    return page("coilwatch-pipeline", "Coilwatch pipeline", meaning, "1h", rows)


def _replicas_ready(jobs: str) -> str:
    """A service whose pods are gone counts as 0 for a day, as it does in the rules."""
    ready, up = select("coilwatch_ready", jobs), select("up", jobs)
    return f"sum by (job) ({ready} or 0 * last_over_time({up}[1d]))"


def _verdict() -> str:
    """Working needs proof, so that a missing metric can never look like health."""
    silent = over_partitions("coilwatch_conditions", 'condition="sensor_silent"')
    in_service = over_partitions("coilwatch_assets", 'health!="out_of_service"')
    broken = [
        _replicas_ready('job=~"coilwatch-(gateway|console)"') + " == 0",
        f"{_KAFKA_UP} == 0",
        f"{select('coilwatch_spool_full')} == 1",
        f"{stages.BEHIND} > 3600",
        f"{select('coilwatch_alertmanagers_failing')} > 0",
        f"{silent} / {in_service} > 0.5",
    ]
    impaired = [
        f"{_UP} == 0",
        f"{_READY} == 0",
        f"{select('coilwatch_live')} == 0",
        f"{_MODEL_UP} == 0",
        f"{select('coilwatch_model_rejected')} == 1",
        f"{stages.BEHIND} > 60",
        f"{_LOSSES} > 0",
        f"{stages.INPUTS_DOWN} > 0",
        f"{stages.SPOOL} > 0.5",
    ]
    runs = "\n  unless on () ".join([f"group({_AT_WORK} >= 1)", *broken])
    runs_well = "\n  unless on () ".join([runs, *impaired])
    is_fed = f"{in_service} > 0"
    return "\nor ".join(
        [f"3 * ({runs_well} and on () {is_fed})", f"2 * ({runs_well})", f"({runs})", "vector(0)"]
    )


def _glance() -> list[Panel]:
    firing = 'ALERTS{alertstate="firing", alertname=~"Coilwatch.+", installation=~"$installation|"}'
    none = 'label_replace(vector(0), "alertname", "None", "", "")'
    return [
        tile(
            "Pipeline",
            "Not working: some alarms cannot reach the control room, or most sensors are silent. "
            "Degraded: a replica, model or input is out, or records wait or were lost. "
            "No assets: all is ready, and no transformer in service has sent anything.",
            _verdict(),
            ((None, "red"), (1, "orange"), (2, "blue"), (3, "green")),
            words={0: "Not working", 1: "Degraded", 2: "No assets", 3: "Working"},
            width=6,
        ),
        tile(
            "Replicas ready",
            "Each service needs at least one.",
            {"{{job}}": _replicas_ready(OUR_JOBS)},
            _NEEDS_ONE,
            width=18,
            text=_NAMED,
        ),
        tile(
            "Partitions at work",
            "Of windowing's and alerting's, those that have an owner and moved in the last minute.",
            f"{_AT_WORK} or vector(0)",
            _NEEDS_ONE,
            unit="percentunit",
        ),
        tile(
            "Behind by",
            "On the worst partition, all input older than this has been processed.",
            f"max({stages.BEHIND})",
            ((None, "green"), (60, "orange"), (3600, "red")),
            unit="s",
            decimals=1,
        ),
        tile(
            "Gateways to Kafka",
            "Whether every gateway can publish. One that cannot keeps its records in its spool.",
            f"min({_KAFKA_UP})",
            _NEEDS_ONE,
            words={0: "Spooling", 1: "Publishing"},
        ),
        tile(
            "Models",
            "As alerting sees them. It goes on without one that is absent.",
            {"{{model}}": f"min by (model) ({_MODEL_UP})"},
            ((None, "orange"), (1, "green")),
            words={0: "Absent", 1: "Answering"},
            text=_NAMED,
        ),
        tile(
            "Windows judged, 5 min",
            "Windows whose results are in Kafka. A fleet that reports hourly often has none.",
            increase("coilwatch_sample_to_decision_seconds_count", "5m"),
        ),
        tile(
            "Dead letters, 1 h",
            "Records set aside. `coilwatch dead-letters list` gives the reasons.",
            increase("coilwatch_dead_letters_total", "1h"),
            ((None, "green"), (0.5, "orange")),
        ),
        tile(
            "Losses, 1 h",
            "Times that records were lost, or set aside because a service failed on them.",
            _LOSSES,
            ((None, "green"), (0.5, "red")),
        ),
        tile(
            "Rules firing",
            "Each has an entry in docs/runbook.md. It also reads None if the rules are not loaded.",
            {"{{alertname}}": f"group by (alertname) ({firing}) or on () {none}"},
            ((None, "green"), (1, "red")),
            width=20,
            text=BigValueTextMode.NAME,
        ),
    ]
