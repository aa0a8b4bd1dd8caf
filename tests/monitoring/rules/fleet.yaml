rule_files: [../../../deploy/helm/coilwatch/files/rules/fleet.yaml]
evaluation_interval: 1m

tests:
  - name: a partition counts once though two replicas report it, and assets out of service not at all
    interval: 1m
    input_series:
      - series: coilwatch_assets{installation="a", instance="x", partition="0", health="unknown"}
        values: 2x30
      - series: coilwatch_assets{installation="a", instance="y", partition="0", health="unknown"}
        values: 2x30
      - series: coilwatch_assets{installation="a", instance="y", partition="1", health="normal"}
        values: 2x30
      - series: coilwatch_assets{installation="a", instance="y", partition="1", health="out_of_service"}
        values: 9x30
      - series: coilwatch_conditions{installation="a", instance="x", partition="0", condition="sensor_silent"}
        values: 2x30
      - series: coilwatch_conditions{installation="a", instance="y", partition="0", condition="sensor_silent"}
        values: 2x30
      - series: coilwatch_conditions{installation="a", instance="y", partition="1", condition="sensor_silent"}
        values: 0x14 1x15
    alert_rule_test:
      - {alertname: CoilwatchFleetSilent, eval_time: 14m, exp_alerts: []}
      - {alertname: CoilwatchFleetSilent, eval_time: 19m, exp_alerts: []}
      - alertname: CoilwatchFleetSilent
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a}
            exp_annotations:
              summary: 75% of the transformers in service have a silent sensor.
              runbook: docs/runbook.md#coilwatchfleetsilent

  - name: an installation with no assets yet
    interval: 1m
    input_series:
      - series: coilwatch_assets{installation="a", partition="0", health="normal"}
        values: 0x20
      - series: coilwatch_conditions{installation="a", partition="0", condition="sensor_silent"}
        values: 0x20
    alert_rule_test:
      - {alertname: CoilwatchFleetSilent, eval_time: 20m, exp_alerts: []}

  - name: an alarm waits on through a rebalance, until it is acknowledged
    interval: 1m
    input_series:
      - series: coilwatch_open_alarms{installation="a", instance="x", partition="0", category="transformer", severity="critical", state="unacknowledged"}
        values: 1x7 stale
      - series: coilwatch_open_alarms{installation="a", instance="y", partition="0", category="transformer", severity="critical", state="unacknowledged"}
        values: _x9 1x10 0x10
      - series: coilwatch_open_alarms{installation="a", instance="y", partition="0", category="transformer", severity="medium", state="unacknowledged"}
        values: 5x30
    alert_rule_test:
      - {alertname: CoilwatchAlarmUnacknowledged, eval_time: 14m, exp_alerts: []}
      - alertname: CoilwatchAlarmUnacknowledged
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a}
            exp_annotations:
              summary: "Critical transformer alarms have gone unacknowledged for 15 minutes: 1 now."
              runbook: docs/runbook.md#coilwatchalarmunacknowledged
      - {alertname: CoilwatchAlarmUnacknowledged, eval_time: 22m, exp_alerts: []}

  - name: test alarms, advisories and acknowledgements make no flood
    interval: 1m
    input_series:
      - series: coilwatch_alerts_total{installation="a", category="advisory", event="raised"}
        values: 0+5x40
      - series: coilwatch_alerts_total{installation="a", category="test", event="raised"}
        values: 0+5x40
      - series: coilwatch_alerts_total{installation="a", category="transformer", event="acknowledged"}
        values: 0+5x40
      - series: coilwatch_alerts_total{installation="a", category="transformer", event="raised"}
        values: 0x19 0+1x20
      - series: coilwatch_alerts_total{installation="a", category="monitoring", event="recurred"}
        values: 0x19 0+1x20
    alert_rule_test:
      - {alertname: CoilwatchAlarmFlood, eval_time: 22m, exp_alerts: []}
      - alertname: CoilwatchAlarmFlood
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a}
            exp_annotations:
              summary: 20 alarms were raised in 10 minutes.
              runbook: docs/runbook.md#coilwatchalarmflood

  - name: one kind is often missing, another seldom, and clipping is the sensor's own alarm
    interval: 1m
    input_series:
      - series: coilwatch_windows_total{installation="a"}
        values: 0+100x90
      - series: coilwatch_source_defects_total{installation="a", kind="flux", defect="missing"}
        values: 0+30x90
      - series: coilwatch_source_defects_total{installation="a", kind="vibration", defect="gap"}
        values: 0+5x90
      - series: coilwatch_source_defects_total{installation="a", kind="ultrasound", defect="clipped"}
        values: 0+90x90
    alert_rule_test:
      - {alertname: CoilwatchSourcesIncomplete, eval_time: 10m, exp_alerts: []}
      - alertname: CoilwatchSourcesIncomplete
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, kind: flux}
            exp_annotations:
              summary: 30% of windows lack some or all of their flux.
              runbook: docs/runbook.md#coilwatchsourcesincomplete
