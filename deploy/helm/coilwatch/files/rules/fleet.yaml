# What no single incident shows. A transformer's own alarms come from alerting, not from here.
# Two replicas may report one partition while it changes hands: hence `max by (partition)`.
groups:
  - name: coilwatch-fleet
    rules:
      # Each sensor is silent by its own cadence, so a fleet that reports daily does not fire.
      - alert: CoilwatchFleetSilent
        expr: |
          sum by (namespace, installation) (
            max by (namespace, installation, partition) (
              coilwatch_conditions{condition="sensor_silent"}
            )
          )
          / sum by (namespace, installation) (
            max by (namespace, installation, partition, health) (
              coilwatch_assets{health!="out_of_service"}
            )
          ) > 0.5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the transformers in service have a silent sensor."
          runbook: docs/runbook.md#coilwatchfleetsilent

      # The range bridges a restart of alerting, which would otherwise start the wait afresh.
      - alert: CoilwatchAlarmUnacknowledged
        expr: |
          sum by (namespace, installation) (
            max by (namespace, installation, partition) (
              last_over_time(
                coilwatch_open_alarms{category="transformer", severity="critical", state="unacknowledged"}[2m]
              )
            )
          ) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Critical transformer alarms have gone unacknowledged for 15 minutes: {{ $value }} now."
          runbook: docs/runbook.md#coilwatchalarmunacknowledged

      - alert: CoilwatchAlarmFlood
        expr: |
          sum by (namespace, installation) (
            increase(coilwatch_alerts_total{category!~"test|advisory", event=~"raised|recurred"}[10m])
          ) > 10
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.0f" }} alarms were raised in 10 minutes.'
          runbook: docs/runbook.md#coilwatchalarmflood

      - alert: CoilwatchSourcesIncomplete
        expr: |
          sum by (namespace, installation, kind) (
            rate(coilwatch_source_defects_total{defect=~"missing|gap"}[1h])
          )
          / on (namespace, installation) group_left
          sum by (namespace, installation) (rate(coilwatch_windows_total[1h])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of windows lack some or all of their {{ $labels.kind }}."
          runbook: docs/runbook.md#coilwatchsourcesincomplete
