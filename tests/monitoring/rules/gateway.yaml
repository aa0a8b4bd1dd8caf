rule_files: [../../../deploy/helm/coilwatch/files/rules/gateway.yaml]
evaluation_interval: 1m

tests:
  - name: a broker restarts, and later one gateway loses its line
    interval: 1m
    input_series:
      - series: coilwatch_gateway_kafka_up{installation="a", instance="x"}
        values: 1 0 0 1x6 0x10
      - series: coilwatch_gateway_kafka_up{installation="a", instance="y"}
        values: 1x20
    alert_rule_test:
      - {alertname: CoilwatchGatewayCannotPublish, eval_time: 2m, exp_alerts: []}
      - alertname: CoilwatchGatewayCannotPublish
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, instance: x}
            exp_annotations:
              summary: Gateway x cannot publish to Kafka, and is spooling.
              runbook: docs/runbook.md#coilwatchgatewaycannotpublish

  - name: a spool fills beside an empty one
    interval: 1m
    input_series:
      - series: coilwatch_spool_bytes{installation="a", instance="x"}
        values: 0+100x9 900x10
      - series: coilwatch_spool_capacity_bytes{installation="a", instance="x"}
        values: 1000x20
      - series: coilwatch_spool_full{installation="a", instance="x"}
        values: 0x9 1x10
      - series: coilwatch_spool_bytes{installation="a", instance="y"}
        values: 0x20
      - series: coilwatch_spool_capacity_bytes{installation="a", instance="y"}
        values: 9000x20
    alert_rule_test:
      - {alertname: CoilwatchSpoolFilling, eval_time: 7m, exp_alerts: []}
      - alertname: CoilwatchSpoolFilling
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, instance: x}
            exp_annotations:
              summary: The spool of x is 80% full.
              runbook: docs/runbook.md#coilwatchspoolfilling
      - {alertname: CoilwatchSpoolFull, eval_time: 10m, exp_alerts: []}
      - alertname: CoilwatchSpoolFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, installation: a, instance: x}
            exp_annotations:
              summary: Gateway x has no room, and pushes back on its senders.
              runbook: docs/runbook.md#coilwatchspoolfull

  - name: MQTT reconnects, and two registers stay dead
    interval: 1m
    input_series:
      - series: coilwatch_gateway_inputs_down{installation="a", instance="x", input="mqtt"}
        values: 1x3 0x20
      - series: coilwatch_gateway_inputs_down{installation="a", instance="x", input="modbus"}
        values: 2x20
    alert_rule_test:
      - {alertname: CoilwatchInputDown, eval_time: 9m, exp_alerts: []}
      - alertname: CoilwatchInputDown
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, instance: x, input: modbus}
            exp_annotations:
              summary: The modbus input of gateway x is failing.
              runbook: docs/runbook.md#coilwatchinputdown

  - name: refusals add up over replicas
    interval: 1m
    input_series:
      - series: coilwatch_gateway_refused_total{installation="a", instance="x", input="grpc"}
        values: 0x64 4x30
      - series: coilwatch_gateway_refused_total{installation="a", instance="y", input="grpc"}
        values: 0x74 4x20
    alert_rule_test:
      - {alertname: CoilwatchGatewayRefusing, eval_time: 70m, exp_alerts: []}
      - alertname: CoilwatchGatewayRefusing
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, installation: a, input: grpc}
            exp_annotations:
              summary: The gateway refused 8 grpc offers in an hour.
              runbook: docs/runbook.md#coilwatchgatewayrefusing
