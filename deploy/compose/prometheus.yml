global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [/etc/coilwatch/rules/*.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

# The dashboards and rules select by `job` and `installation`.
scrape_configs:
  - job_name: coilwatch-gateway
    static_configs: [{targets: ["gateway:19460"], labels: {installation: compose}}]
  - job_name: coilwatch-windowing
    static_configs: [{targets: ["windowing:19460"], labels: {installation: compose}}]
  - job_name: coilwatch-inference-gaf
    static_configs: [{targets: ["inference-gaf:19460"], labels: {installation: compose}}]
  - job_name: coilwatch-inference-convnext
    static_configs: [{targets: ["inference-convnext:19460"], labels: {installation: compose}}]
  - job_name: coilwatch-alerting
    static_configs: [{targets: ["alerting:19460"], labels: {installation: compose}}]
  - job_name: coilwatch-console
    static_configs: [{targets: ["console:19460"], labels: {installation: compose}}]
