rule_files: [../../../deploy/helm/coilwatch/files/rules/pipeline.yaml]
evaluation_interval: 1m

tests:
  - name: a job that was never a target
    interval: 1m
    input_series:
      - series: up{installation="a", job="coilwatch-windowing"}
        values: 1x20
    alert_rule_test:
      - {alertname: CoilwatchNotScraped, eval_time: 9m, exp_alerts: []}
      - alertname: CoilwatchNotScraped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: coilwatch-alerting}
            exp_annotations:
              summary: Prometheus has no target for coilwatch-alerting.
              runbook: docs/runbook.md#coilwatchnotscraped

  - name: one ready replica is enough, until it goes too; another installation's does not count
    interval: 1m
    input_series:
      - series: up{installation="a", job="coilwatch-alerting", instance="x"}
        values: 0x30
      - series: up{installation="a", job="coilwatch-alerting", instance="y"}
        values: 1x20 0x10
      - series: coilwatch_ready{installation="a", job="coilwatch-alerting", instance="y"}
        values: 1x20 stale
      - series: up{installation="b", job="coilwatch-alerting", instance="z"}
        values: 1x30
      - series: coilwatch_ready{installation="b", job="coilwatch-alerting", instance="z"}
        values: 1x30
    alert_rule_test:
      - {alertname: CoilwatchServiceDown, eval_time: 23m, exp_alerts: []}
      - alertname: CoilwatchServiceDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, job: coilwatch-alerting}
            exp_annotations:
              summary: No replica of coilwatch-alerting is ready.
              runbook: docs/runbook.md#coilwatchservicedown
      - {alertname: CoilwatchReplicaDown, eval_time: 9m, exp_alerts: []}
      - alertname: CoilwatchReplicaDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, job: coilwatch-alerting, instance: x}
            exp_annotations:
              summary: x of coilwatch-alerting is unreachable, not ready or stuck.
              runbook: docs/runbook.md#coilwatchreplicadown

  - name: a service that is scaled to nothing has no target, and is still down
    interval: 1m
    input_series:
      - series: up{installation="a", job="coilwatch-gateway", instance="x"}
        values: 1x5 stale
      - series: coilwatch_ready{installation="a", job="coilwatch-gateway", instance="x"}
        values: 1x5 stale
    alert_rule_test:
      - alertname: CoilwatchServiceDown
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, job: coilwatch-gateway}
            exp_annotations:
              summary: No replica of coilwatch-gateway is ready.
              runbook: docs/runbook.md#coilwatchservicedown

  - name: a rolling update is no outage
    interval: 1m
    input_series:
      - series: up{installation="a", job="coilwatch-gateway", instance="x"}
        values: 1x5 stale
      - series: coilwatch_ready{installation="a", job="coilwatch-gateway", instance="x"}
        values: 1x5 stale
      - series: up{installation="a", job="coilwatch-gateway", instance="y"}
        values: _x6 1x30
      - series: coilwatch_ready{installation="a", job="coilwatch-gateway", instance="y"}
        values: _x6 0 1x29
    alert_rule_test:
      - {alertname: CoilwatchServiceDown, eval_time: 10m, exp_alerts: []}
      - {alertname: CoilwatchReplicaDown, eval_time: 20m, exp_alerts: []}

  - name: a replica that answers scrapes but is stuck
    interval: 1m
    input_series:
      - series: coilwatch_live{installation="a", job="coilwatch-windowing", instance="x"}
        values: 0x20
    alert_rule_test:
      - alertname: CoilwatchReplicaDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, job: coilwatch-windowing, instance: x}
            exp_annotations:
              summary: x of coilwatch-windowing is unreachable, not ready or stuck.
              runbook: docs/runbook.md#coilwatchreplicadown

  - name: two restarts pass and the third does not
    interval: 1m
    input_series:
      - series: process_start_time_seconds{installation="a", job="coilwatch-windowing", instance="x"}
        values: 1x4 2x4 3x4 4x60
    alert_rule_test:
      - {alertname: CoilwatchRestarting, eval_time: 14m, exp_alerts: []}
      - alertname: CoilwatchRestarting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, job: coilwatch-windowing, instance: x}
            exp_annotations:
              summary: x of coilwatch-windowing restarted 3 times in 30 minutes.
              runbook: docs/runbook.md#coilwatchrestarting
      - {alertname: CoilwatchRestarting, eval_time: 1h, exp_alerts: []}

  - name: a partition that two replicas report does not stand in for one that none does
    interval: 1m
    input_series:
      - series: coilwatch_partitions{installation="a", job="coilwatch-windowing", instance="x"}
        values: 2x30
      - series: coilwatch_partitions{installation="a", job="coilwatch-windowing", instance="y"}
        values: 2x30
      - series: coilwatch_stalled_seconds{installation="a", job="coilwatch-windowing", instance="x", partition="0"}
        values: 1x30
      - series: coilwatch_stalled_seconds{installation="a", job="coilwatch-windowing", instance="y", partition="0"}
        values: 1x30
      - series: coilwatch_stalled_seconds{installation="a", job="coilwatch-windowing", instance="y", partition="1"}
        values: 1x4 stale _ 1x9 stale
    alert_rule_test:
      - {alertname: CoilwatchPartitionUnowned, eval_time: 6m, exp_alerts: []}
      - {alertname: CoilwatchPartitionUnowned, eval_time: 15m, exp_alerts: []}
      - alertname: CoilwatchPartitionUnowned
        eval_time: 21m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, job: coilwatch-windowing}
            exp_annotations:
              summary: No replica of coilwatch-windowing works on 1 of its partitions.
              runbook: docs/runbook.md#coilwatchpartitionunowned

  - name: a replica that never gets any partition
    interval: 1m
    input_series:
      - series: coilwatch_partitions{installation="a", job="coilwatch-alerting", instance="x"}
        values: 6x10
    alert_rule_test:
      - alertname: CoilwatchPartitionUnowned
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, job: coilwatch-alerting}
            exp_annotations:
              summary: No replica of coilwatch-alerting works on 6 of its partitions.
              runbook: docs/runbook.md#coilwatchpartitionunowned

  - name: a stall that one restart cures
    interval: 1m
    input_series:
      - series: coilwatch_stalled_seconds{installation="a", job="coilwatch-alerting", partition="3"}
        values: 0 60 120 1x20
    alert_rule_test:
      - {alertname: CoilwatchPartitionStalled, eval_time: 5m, exp_alerts: []}
      - {alertname: CoilwatchPartitionStalled, eval_time: 7m, exp_alerts: []}
      - {alertname: CoilwatchPartitionStalled, eval_time: 9m, exp_alerts: []}

  - name: a stall that returns after each restart
    interval: 1m
    input_series:
      - series: coilwatch_stalled_seconds{installation="a", job="coilwatch-alerting", partition="3"}
        values: 0 60 120 0 60 120 0 60 120 0
    alert_rule_test:
      - alertname: CoilwatchPartitionStalled
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, job: coilwatch-alerting, partition: "3"}
            exp_annotations:
              summary: Partition 3 of coilwatch-alerting makes no progress.
              runbook: docs/runbook.md#coilwatchpartitionstalled

  - name: a burst that drains, and then a backlog that grows on one partition
    interval: 1m
    input_series:
      - series: coilwatch_behind_seconds{installation="a", job="coilwatch-windowing", partition="0"}
        values: 300x5 0x13 120+60x100
      - series: coilwatch_behind_seconds{installation="a", job="coilwatch-windowing", partition="1"}
        values: 0x120
    alert_rule_test:
      - {alertname: CoilwatchBehind, eval_time: 5m, exp_alerts: []}
      - {alertname: CoilwatchBehind, eval_time: 11m, exp_alerts: []}
      - alertname: CoilwatchBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, job: coilwatch-windowing}
            exp_annotations:
              summary: coilwatch-windowing is 12m 0s behind.
              runbook: docs/runbook.md#coilwatchbehind
      - {alertname: CoilwatchFarBehind, eval_time: 80m, exp_alerts: []}
      - alertname: CoilwatchFarBehind
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, job: coilwatch-windowing}
            exp_annotations:
              summary: Alarms come 1h 12m 0s late, because of coilwatch-windowing.
              runbook: docs/runbook.md#coilwatchfarbehind

  - name: a stray bad record passes, and a stream of them does not
    interval: 1m
    input_series:
      - series: coilwatch_dead_letters_total{installation="a", job="coilwatch-windowing"}
        values: 0x9 1x59 1+1x10 11x60
      - series: coilwatch_dead_letters_total{installation="a", job="coilwatch-gateway"}
        values: 0+9x140
    alert_rule_test:
      - {alertname: CoilwatchDeadLetters, eval_time: 60m, exp_alerts: []}
      - alertname: CoilwatchDeadLetters
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, job: coilwatch-windowing}
            exp_annotations:
              summary: coilwatch-windowing set aside 10 records in an hour.
              runbook: docs/runbook.md#coilwatchdeadletters

  - name: a model restarts, and later one replica of alerting cannot reach it
    interval: 1m
    input_series:
      - series: coilwatch_model_up{installation="a", instance="x", model="gaf"}
        values: 1 0 0 1x6 0x10
      - series: coilwatch_model_up{installation="a", instance="y", model="gaf"}
        values: 1x20
    alert_rule_test:
      - {alertname: CoilwatchModelAbsent, eval_time: 2m, exp_alerts: []}
      - alertname: CoilwatchModelAbsent
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, model: gaf}
            exp_annotations:
              summary: Alerting goes on without the gaf model.
              runbook: docs/runbook.md#coilwatchmodelabsent

  - name: a roll-out that does not finish
    interval: 1m
    input_series:
      - series: coilwatch_model_info{installation="a", instance="x", model="gaf", version="old"}
        values: 1x90
      - series: coilwatch_model_info{installation="a", instance="y", model="gaf", version="old"}
        values: 1x40 stale
      - series: coilwatch_model_info{installation="a", instance="y", model="gaf", version="new"}
        values: _x41 1x50
      - series: coilwatch_model_info{installation="a", instance="z", model="convnext", version="other"}
        values: 1x90
    alert_rule_test:
      - {alertname: CoilwatchModelVersionsDiffer, eval_time: 60m, exp_alerts: []}
      - alertname: CoilwatchModelVersionsDiffer
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, model: gaf}
            exp_annotations:
              summary: The replicas of gaf serve 2 different bundles.
              runbook: docs/runbook.md#coilwatchmodelversionsdiffer

  - name: Alertmanager fails a round, and later stays away
    interval: 1m
    input_series:
      - series: coilwatch_alertmanagers_failing{installation="a"}
        values: 0 1 0x7 1x10
    alert_rule_test:
      - {alertname: CoilwatchAlertmanagerUnreachable, eval_time: 1m, exp_alerts: []}
      - alertname: CoilwatchAlertmanagerUnreachable
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a}
            exp_annotations:
              summary: Alerting cannot send incidents to 1 of its Alertmanagers.
              runbook: docs/runbook.md#coilwatchalertmanagerunreachable

  - name: a bundle that is being copied, and later one that stays unfit
    interval: 1m
    input_series:
      - series: coilwatch_model_rejected{installation="a", model="gaf"}
        values: 0 1 0x7 1x20
    alert_rule_test:
      - {alertname: CoilwatchBundleRejected, eval_time: 12m, exp_alerts: []}
      - alertname: CoilwatchBundleRejected
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, model: gaf}
            exp_annotations:
              summary: The new bundle of gaf cannot be loaded, so the old one is served.
              runbook: docs/runbook.md#coilwatchbundlerejected

  - name: a loss in a process that goes on, and one in a process that starts with it
    interval: 10m
    input_series:
      - series: coilwatch_data_losses_total{installation="a", instance="x", topic="samples"}
        values: 0x8 1x20
      - series: coilwatch_data_losses_total{installation="a", instance="y", topic="commands"}
        values: _x9 1x20
    alert_rule_test:
      - {alertname: CoilwatchDataLost, eval_time: 80m, exp_alerts: []}
      - alertname: CoilwatchDataLost
        eval_time: 100m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, topic: samples}
            exp_annotations:
              summary: Records of the topic samples were lost or set aside.
              runbook: docs/runbook.md#coilwatchdatalost
          - exp_labels: {severity: critical, installation: a, topic: commands}
            exp_annotations:
              summary: Records of the topic commands were lost or set aside.
              runbook: docs/runbook.md#coilwatchdatalost
      - {alertname: CoilwatchDataLost, eval_time: 170m, exp_alerts: []}

  - name: one window cut early, and later many
    interval: 10m
    input_series:
      - series: coilwatch_windows_cut_early_total{installation="a"}
        values: 0 1x8 20x3
    alert_rule_test:
      - {alertname: CoilwatchWindowsCutEarly, eval_time: 60m, exp_alerts: []}
      - alertname: CoilwatchWindowsCutEarly
        eval_time: 110m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a}
            exp_annotations:
              summary: Full buffers forced windows out before all their sources had come.
              runbook: docs/runbook.md#coilwatchwindowscutearly
