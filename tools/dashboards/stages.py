"""The pipeline dashboard's graphs, a row for each stage."""

from grafana_foundation_sdk.models.dashboard import Panel

from tools.dashboards.panels import graph
from tools.dashboards.queries import OUR_JOBS, over_partitions, quantile, rate, select

BEHIND = select("coilwatch_behind_seconds")
STALLED = select("coilwatch_stalled_seconds")
INPUTS_DOWN = select("coilwatch_gateway_inputs_down")
SPOOL = f"{select('coilwatch_spool_bytes')} / {select('coilwatch_spool_capacity_bytes')}"

_SETS_ASIDE = 'job=~"coilwatch-(gateway|windowing|alerting)"'
_REPLICA = "{{job}} {{instance}}"


def rows() -> dict[str, list[Panel]]:
    return {
        "Flow": _flow(),
        "Gateway": _gateway(),
        "Windowing": _windowing(),
        "Models": _models(),
        "Processes": _processes(),
    }


def _flow() -> list[Panel]:
    decided = "coilwatch_sample_to_decision_seconds"
    return [
        graph(
            "Records in",
            "What each stage takes: blocks and readings, or windows and readings.",
            {"{{job}}": rate("coilwatch_records_in_total", 'topic=~"samples|windows"', by="job")},
            unit="cps",
        ),
        graph(
            "Records out",
            "What Kafka confirmed, by topic. Heartbeats flow even when no sensor sends.",
            {"{{topic}}": rate("coilwatch_records_out_total", by="topic")},
            unit="cps",
        ),
        graph(
            "Sample to decision",
            "From a window's last sample, by its sender's clock, until its results are in Kafka.",
            {
                "median": quantile(0.5, decided),
                "99th percentile": quantile(0.99, decided),
                "median of alarms, 1 h": quantile(
                    0.5, "coilwatch_sample_to_alarm_seconds", over="1h"
                ),
            },
            unit="s",
        ),
        graph(
            "Backlog",
            "Records that wait in Kafka, and assets that wait behind their own backfill.",
            {
                "{{job}}": over_partitions("coilwatch_consumer_lag", by="job"),
                "{{job}} assets": over_partitions("coilwatch_delayed_assets", by="job"),
            },
        ),
        graph(
            "Behind and stalled",
            "On the worst partition: the oldest unread record, and the time since progress.",
            {
                "{{job}} behind": f"max by (job) ({BEHIND})",
                "{{job}} stalled": f"max by (job) ({STALLED})",
            },
            unit="s",
        ),
        graph(
            "Dead letters",
            "By the service that set them aside.",
            {"{{job}}": rate("coilwatch_dead_letters_total", _SETS_ASIDE, by="job")},
            unit="cps",
        ),
    ]


def _gateway() -> list[Panel]:
    gateways = select("coilwatch_spool_full")
    return [
        graph(
            "Offers",
            "What became of what was sent. Warned: taken, with a value dropped or a new time.",
            {
                "{{input}} " + fate: rate(f"coilwatch_gateway_{fate}_total", by="input")
                for fate in ("taken", "warned", "refused", "pushed_back")
            },
            unit="cps",
        ),
        graph(
            "Spool",
            "How full each gateway's disk queue is. It is empty while Kafka keeps up.",
            {"{{instance}}": SPOOL},
            unit="percentunit",
        ),
        graph(
            "Inputs in trouble",
            "Brokers, folders and registers that fail, and the mean number of offers being slowed.",
            {
                "failing": f"sum({INPUTS_DOWN} or 0 * {gateways})",
                "slowed": rate("coilwatch_gateway_throttled_seconds_total"),
            },
        ),
    ]


def _windowing() -> list[Panel]:
    return [
        graph(
            "Windows",
            "Windows cut, those that full buffers forced out, and blocks that were in none.",
            {
                "windows": rate("coilwatch_windows_total"),
                "cut early": rate("coilwatch_windows_cut_early_total"),
                "unused blocks": rate("coilwatch_unused_blocks_total"),
            },
            unit="cps",
        ),
        graph(
            "Sources left out",
            "Missing and gap point at a link or a clock; the others at a sensor.",
            {"{{defect}}": rate("coilwatch_source_defects_total", by="defect")},
            unit="cps",
        ),
        graph(
            "Samples held",
            "For windows that are still open.",
            {"{{instance}}": select("coilwatch_buffered_bytes")},
            unit="bytes",
        ),
    ]


def _models() -> list[Panel]:
    judged = rate("coilwatch_verdicts_total", by="model, instance")
    versions = select("coilwatch_model_info")
    return [
        graph(
            "Time for a batch",
            "Within the inference service, without the wait for its turn.",
            {
                "{{model}} median": quantile(0.5, "coilwatch_inference_seconds", "model"),
                "{{model}} 99th percentile": quantile(0.99, "coilwatch_inference_seconds", "model"),
            },
            unit="s",
        ),
        graph(
            "Time at work",
            "A replica takes one batch at a time. Near 100%, add replicas.",
            {
                "{{model}} {{instance}}": rate(
                    "coilwatch_inference_seconds_sum", by="model, instance"
                )
            },
            unit="percentunit",
        ),
        graph(
            "Windows judged and missed",
            "Each model's, by the version of its bundle, and those that it never saw.",
            {
                "{{model}} {{version}}": (
                    f"sum by (model, version) "
                    f"({judged} * on (model, instance) group_left (version) {versions})"
                ),
                "{{model}} missed": rate("coilwatch_not_judged_total", by="model"),
            },
            unit="cps",
        ),
    ]


def _processes() -> list[Panel]:
    return [
        graph(
            "CPU",
            "Cores in use.",
            {_REPLICA: rate("process_cpu_seconds_total", OUR_JOBS, by="job, instance")},
        ),
        graph(
            "Memory",
            "Resident.",
            {_REPLICA: select("process_resident_memory_bytes", OUR_JOBS)},
            unit="bytes",
        ),
        graph(
            "Time since start",
            "A fall to zero is a restart. The legend has each replica's release.",
            {
                _REPLICA + " {{version}}": (
                    f"(time() - {select('process_start_time_seconds', OUR_JOBS)})"
                    f" * on (job, instance) group_left (version) {select('coilwatch_build_info')}"
                )
            },
            unit="s",
        ),
    ]
