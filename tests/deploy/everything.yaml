image: {repository: plant/coilwatch, tag: "2", pullSecrets: [pull]}
kafka:
  brokers: [one:9093, two:9093]
  prefix: north.coilwatch
  tls: {caSecret: kafka-ca}
  authentication: tls
  users:
    gateway: {name: sensors}
topics: {createdBy: strimzi, partitions: 12}
strimzi: {cluster: plant, users: true}
tls:
  issuerRef: {name: plant-ca, kind: ClusterIssuer}
components:
  gateway:
    service: {type: LoadBalancer, annotations: {team: plant}}
    extraDnsNames: [gateway.plant.example]
    sendersCaSecret: senders-ca
    senders: "sender,asset\nnorth,N-*\n"
    spool: {sizeGi: 5000, storageClass: local}
    mqtt: {url: "mqtts://mqtt", caSecret: mqtt-ca, passwordSecret: mqtt, certificateSecret: mqtt-tls}
    modbus: "asset,device,quantity,register\nT1,192.0.2.11:5020,load_pu,10\n"
    watchClaim: drops
    settings:
      burst-every-s: 5
      max-assets: 2000000
      mqtt-username: "$(HOME): #1"
      mqtt-topic: plant
      mqtt-client-id: plant-gateway
  windowing:
    autoscaling: {enabled: true, maxReplicas: 12}
    settings: {lateness-s: 2.5}
    pod: {nodeSelector: {pool: streams}}
  inference-gaf:
    autoscaling: {enabled: true}
    bundle: {volume: {persistentVolumeClaim: {claimName: models}}, path: site/v2}
  inference-north:
    bundle: {volume: {configMap: {name: north}}}
  alerting:
    fleet: "asset,name\nT1,{{ Pumps }}\n"
    alertmanagers: ["http://first:9094", "https://second"]
    alertmanagerLabels: {team: plant, installation: ""}
    alertmanagerCaSecret: alertmanager-ca
    alertmanagerTokenSecret: alertmanager
    extraEnv: [{name: TZ, value: UTC}]
  console:
    usersSecret: operators
    tokensSecret: tokens
    history: {sizeGi: 50, storageClass: local}
    opcua: {clientsSecret: scada-clients, certificateSecret: opcua-tls}
    modbusServer: {allow: [192.0.2.0/24, "2001:db8::7"], map: "asset,address\nT1,200\n"}
    scadaService: {type: LoadBalancer, annotations: {team: plant}}
    notifications: {secret: notify, ports: [587]}
    settings: {session-hours: 12}
  maintenance: {enabled: true}
pod:
  labels: {team: plant}
  annotations: {team: plant}
  nodeSelector: {zone: a}
  tolerations: [{key: plant, operator: Exists}]
  priorityClassName: system-cluster-critical
  securityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
listenHost: "[::]"
networkPolicy:
  senders: [{ipBlock: {cidr: 192.0.2.0/24}}]
  operators: [{namespaceSelector: {matchLabels: {name: ingress}}}]
  scada: [{ipBlock: {cidr: 198.51.100.0/24}}]
  dns: [{namespaceSelector: {matchLabels: {name: dns}}}]
  kafka: [{podSelector: {matchLabels: {app: kafka}}}]
  kafkaPorts: [9095]
  extraEgress: [{ports: [{port: 15012}]}]
monitoring:
  serviceMonitor: {enabled: true, labels: {release: watch}}
  prometheusRule: {enabled: true, labels: {release: watch}}
  dashboards: {enabled: true, labels: {release: watch}, annotations: {grafana_folder: Plant}}
