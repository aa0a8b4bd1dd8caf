# Whether what the sensors send reaches Kafka. Each gateway has its own spool, so each fires alone.
groups:
  - name: coilwatch-gateway
    rules:
      - alert: CoilwatchGatewayCannotPublish
        expr: min by (namespace, installation, instance) (coilwatch_gateway_kafka_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Gateway {{ $labels.instance }} cannot publish to Kafka, and is spooling.
          runbook: docs/runbook.md#coilwatchgatewaycannotpublish

      - alert: CoilwatchSpoolFilling
        expr: |
          max by (namespace, installation, instance) (
            coilwatch_spool_bytes / coilwatch_spool_capacity_bytes
          ) > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The spool of {{ $labels.instance }} is {{ $value | humanizePercentage }} full.
          runbook: docs/runbook.md#coilwatchspoolfilling

      - alert: CoilwatchSpoolFull
        expr: max by (namespace, installation, instance) (coilwatch_spool_full) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Gateway {{ $labels.instance }} has no room, and pushes back on its senders.
          runbook: docs/runbook.md#coilwatchspoolfull

      - alert: CoilwatchInputDown
        expr: max by (namespace, installation, instance, input) (coilwatch_gateway_inputs_down) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.input }} input of gateway {{ $labels.instance }} is failing.
          runbook: docs/runbook.md#coilwatchinputdown

      - alert: CoilwatchGatewayRefusing
        expr: |
          sum by (namespace, installation, input) (
            increase(coilwatch_gateway_refused_total[1h])
          ) > 5
        labels: {severity: warning}
        annotations:
          summary: 'The gateway refused {{ $value | printf "%.0f" }} {{ $labels.input }} offers in an hour.'
          runbook: docs/runbook.md#coilwatchgatewayrefusing
