# Coilwatch with a simulated fleet, on one machine: docker compose up --detach
# Nothing in here is encrypted, so every port is published on loopback only. See docs/deploying.md.
name: coilwatch

x-command: &command
  image: coilwatch:0.2.0
  pull_policy: never # `topics` builds it
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging: &logging
    driver: local # which rotates

x-service: &service
  <<: *command
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:19460/readyz')"]
    interval: 10s
    start_period: 2m

x-environment: &environment
  COILWATCH_BROKERS: kafka:9092
  COILWATCH_METRICS: 0.0.0.0:19460

x-topics: &topics
  topics: {condition: service_completed_successfully}

services:
  kafka:
    image: apache/kafka:4.1.2
    restart: unless-stopped
    logging: *logging
    ports: [127.0.0.1:19092:19092]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      # It tells installations apart in Alertmanager. Change it before you share one.
      CLUSTER_ID: Y29pbHdhdGNoLWNvbXBvcw
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://0.0.0.0:9092,OUTSIDE://0.0.0.0:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,OUTSIDE://127.0.0.1:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # The fleet sends 40 GB a day. This bounds each partition, at the cost of its oldest records.
      KAFKA_LOG_RETENTION_BYTES: 268435456
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]
      interval: 5s
      start_period: 2m

  topics:
    <<: *command
    build: .
    pull_policy: build
    command: [topics, --partitions, "2"]
    environment: *environment
    depends_on:
      kafka: {condition: service_healthy}

  gateway:
    <<: *service
    command: [serve, gateway, --listen, 0.0.0.0:19050, --open-to-anyone, --spool, /var/lib/coilwatch/spool]
    environment: *environment
    ports: [127.0.0.1:19050:19050]
    volumes: [gateway:/var/lib/coilwatch]
    depends_on: *topics

  windowing:
    <<: *service
    command: [serve, windowing]
    environment: *environment
    depends_on: *topics

  inference-gaf:
    <<: *service
    command: [serve, inference, --arch, gaf, --listen, 0.0.0.0:19051, --open-to-anyone]
    environment: *environment

  inference-convnext:
    <<: *service
    command: [serve, inference, --arch, convnext, --listen, 0.0.0.0:19052, --open-to-anyone]
    environment: *environment

  alerting:
    <<: *service
    command: [serve, alerting]
    environment:
      <<: *environment
      COILWATCH_GAF: inference-gaf:19051
      COILWATCH_CONVNEXT: inference-convnext:19052
      COILWATCH_ALERTMANAGER: http://alertmanager:9093
      COILWATCH_FLEET: /etc/coilwatch/fleet.csv
    volumes: [./deploy/compose/fleet.csv:/etc/coilwatch/fleet.csv:ro]
    depends_on:
      <<: *topics
      inference-gaf: {condition: service_healthy}
      inference-convnext: {condition: service_healthy}

  # Makes up a password at the first start, so that none is published here.
  console-user:
    <<: *command
    entrypoint: [sh, -euc]
    command:
      - |
        cd /var/lib/coilwatch
        test -s users.json && exit
        umask 077
        python -c 'import secrets; print(secrets.token_urlsafe(12))' >password
        coilwatch user operator --role engineer --users users.json --password-stdin <password
    volumes: [console:/var/lib/coilwatch]

  console:
    <<: *service
    command: [serve, console, --listen, 0.0.0.0:19080, --users, /var/lib/coilwatch/users.json,
              --history, /var/lib/coilwatch/history]
    environment: *environment
    ports: [127.0.0.1:19080:19080]
    volumes: [console:/var/lib/coilwatch]
    depends_on:
      <<: *topics
      console-user: {condition: service_completed_successfully}

  fleet:
    <<: *command
    restart: unless-stopped
    command: [feed, --gateway, gateway:19050]
    depends_on:
      gateway: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: *logging
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: [127.0.0.1:19090:9090]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/helm/coilwatch/files/rules:/etc/coilwatch/rules:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    logging: *logging
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --web.listen-address=0.0.0.0:9093
      - --cluster.listen-address=
    ports: [127.0.0.1:19093:9093]
    volumes:
      - ./deploy/compose/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    logging: *logging
    ports: [127.0.0.1:19030:3000]
    volumes:
      - ./deploy/compose/grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/compose/grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/helm/coilwatch/files/dashboards:/etc/coilwatch/dashboards:ro
    environment:
      # Anyone on this machine may look, and nobody may change anything.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/coilwatch/dashboards/pipeline.json
      # Each of these would call Grafana's makers.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"

volumes:
  kafka:
  gateway:
  console:
  prometheus:
  alertmanager:
