# Whether samples are still being turned into alarms. docs/monitoring.md states the labels that
# these rules expect on each target.
groups:
  - name: coilwatch-pipeline
    rules:
      - alert: CoilwatchNotScraped
        expr: absent(up{job="coilwatch-windowing"}) or absent(up{job="coilwatch-alerting"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no target for {{ $labels.job }}.
          runbook: docs/runbook.md#coilwatchnotscraped

      # The day's memory catches a service whose pods are all gone, and so are no longer targets.
      - alert: CoilwatchServiceDown
        expr: |
          group by (namespace, installation, job) (
            last_over_time(up{job=~"coilwatch-(gateway|windowing|alerting|console)"}[1d])
          )
          unless on (installation, job) coilwatch_ready == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} is ready.
          runbook: docs/runbook.md#coilwatchservicedown

      - alert: CoilwatchReplicaDown
        expr: |
          group by (namespace, installation, job, instance) (
            up{job=~"coilwatch-.+"} == 0 or coilwatch_ready == 0 or coilwatch_live == 0
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} is unreachable, not ready or stuck."
          runbook: docs/runbook.md#coilwatchreplicadown

      - alert: CoilwatchRestarting
        expr: |
          max by (namespace, installation, job, instance) (
            changes(process_start_time_seconds{job=~"coilwatch-.+"}[30m])
          ) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} of {{ $labels.job }} restarted {{ $value }} times in 30 minutes."
          runbook: docs/runbook.md#coilwatchrestarting

      - alert: CoilwatchPartitionUnowned
        expr: |
          max by (namespace, installation, job) (coilwatch_partitions)
          - (
            count by (namespace, installation, job) (
              group by (namespace, installation, job, partition) (coilwatch_stalled_seconds)
            )
            or 0 * group by (namespace, installation, job) (coilwatch_partitions)
          ) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No replica of {{ $labels.job }} works on {{ $value }} of its partitions.
          runbook: docs/runbook.md#coilwatchpartitionunowned

      # A liveness restart resets the gauge. The range bridges it, so a stall that returns fires.
      - alert: CoilwatchPartitionStalled
        expr: |
          max by (namespace, installation, job, partition) (
            max_over_time(coilwatch_stalled_seconds[3m])
          ) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.job }} makes no progress.
          runbook: docs/runbook.md#coilwatchpartitionstalled

      - alert: CoilwatchBehind
        expr: max by (namespace, installation, job) (coilwatch_behind_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is {{ $value | humanizeDuration }} behind."
          runbook: docs/runbook.md#coilwatchbehind

      # Kafka keeps samples for a day.
      - alert: CoilwatchFarBehind
        expr: max by (namespace, installation, job) (coilwatch_behind_seconds) > 3600
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Alarms come {{ $value | humanizeDuration }} late, because of {{ $labels.job }}.
          runbook: docs/runbook.md#coilwatchfarbehind

      # A loss may restart the service, whose new series then starts above 0.
      - alert: CoilwatchDataLost
        expr: |
          group by (namespace, installation, topic) (
            increase(coilwatch_data_losses_total[1h]) > 0
            or (coilwatch_data_losses_total > 0 unless coilwatch_data_losses_total offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: Records of the topic {{ $labels.topic }} were lost or set aside.
          runbook: docs/runbook.md#coilwatchdatalost

      - alert: CoilwatchWindowsCutEarly
        expr: |
          sum by (namespace, installation) (increase(coilwatch_windows_cut_early_total[1h])) > 5
        labels: {severity: warning}
        annotations:
          summary: Full buffers forced windows out before all their sources had come.
          runbook: docs/runbook.md#coilwatchwindowscutearly

      - alert: CoilwatchDeadLetters
        expr: |
          sum by (namespace, installation, job) (
            increase(coilwatch_dead_letters_total{job=~"coilwatch-(windowing|alerting)"}[1h])
          ) > 5
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.job }} set aside {{ $value | printf "%.0f" }} records in an hour.'
          runbook: docs/runbook.md#coilwatchdeadletters

      - alert: CoilwatchModelAbsent
        expr: min by (namespace, installation, model) (coilwatch_model_up) == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Alerting goes on without the {{ $labels.model }} model.
          runbook: docs/runbook.md#coilwatchmodelabsent

      - alert: CoilwatchModelVersionsDiffer
        expr: |
          count by (namespace, installation, model) (
            group by (namespace, installation, model, version) (coilwatch_model_info)
          ) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The replicas of {{ $labels.model }} serve {{ $value }} different bundles.
          runbook: docs/runbook.md#coilwatchmodelversionsdiffer

      - alert: CoilwatchBundleRejected
        expr: max by (namespace, installation, model) (coilwatch_model_rejected) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The new bundle of {{ $labels.model }} cannot be loaded, so the old one is served.
          runbook: docs/runbook.md#coilwatchbundlerejected

      - alert: CoilwatchAlertmanagerUnreachable
        expr: max by (namespace, installation) (coilwatch_alertmanagers_failing) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Alerting cannot send incidents to {{ $value }} of its Alertmanagers.
          runbook: docs/runbook.md#coilwatchalertmanagerunreachable
