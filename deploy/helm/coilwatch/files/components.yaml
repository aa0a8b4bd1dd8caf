# What each program is and needs. What a site chooses is in values.yaml.
#   port    where it takes calls      grpc   its side of mutual TLS
#   claim   its flag, and its values, for a volume that each replica keeps
#   scada   the ports of its optional servers, in the pod and on their Service
#   kafka   the topics that it reads and writes, and whether it owns partitions in a group,
#           creates the topics, or inspects every topic. It may also read other groups' positions
#           (describesGroups) or change them (movesGroups)
services:
  gateway:
    args: [serve, gateway]
    port: {name: grpc, number: 19050}
    metrics: 19460
    claim: spool
    grpc: server
    kafka:
      writes: [samples, dead-letters]
  windowing:
    args: [serve, windowing]
    metrics: 19461
    kafka:
      group: true
      reads: [samples, windowing-state]
      writes: [windows, windowing-state, dead-letters]
  inference-gaf:
    args: [serve, inference, --arch, gaf]
    model: gaf
    port: {name: grpc, number: 19051}
    metrics: 19462
    grpc: server
  inference-convnext:
    args: [serve, inference, --arch, convnext]
    model: convnext
    port: {name: grpc, number: 19052}
    metrics: 19463
    grpc: server
  alerting:
    args: [serve, alerting]
    metrics: 19464
    grpc: client
    kafka:
      group: true
      describesGroups: [windowing]
      reads: [windows, commands, alerting-state]
      writes: [alerts, condition, heartbeats, trends, evidence, snapshots, alerting-state, dead-letters]
  console:
    args: [serve, console]
    port: {name: web, number: 19080}
    metrics: 19465
    claim: history
    scada:
      opcua: {number: 4840, outside: 4840}
      modbus: {number: 5020, outside: 502}
    kafka:
      reads: [alerts, condition, commands, heartbeats, trends, evidence, snapshots]
      writes: [commands]
# For each further inference-NAME in the values.
addedModel:
  port: {name: grpc, number: 19051}
  metrics: 19462
  grpc: server
tasks:
  topics:
    args: [topics]
    kafka:
      creates: true
  test:
    args: [test-alarm]
    kafka:
      reads: [alerts]
      writes: [commands]
  maintenance:
    command: [sleep, infinity]
    kafka:
      inspects: true
      movesGroups: [windowing, alerting]
      writes: [samples, windows, alerts, commands, trends, evidence, snapshots, dead-letters, windowing-state, alerting-state]
