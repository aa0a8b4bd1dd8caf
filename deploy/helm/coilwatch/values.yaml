# docs/deploying.md explains these. NAME is the release's name, followed by -coilwatch unless it
# holds that word. No value is a secret: the chart only names Secrets.

image:
  repository: coilwatch # where you pushed the image that you built
  tag: "" # the chart's appVersion
  digest: "" # sha256:..., in place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

kafka:
  brokers: [kafka:9093]
  prefix: coilwatch # starts the name of every topic, group and transactional id
  tls:
    enabled: true
    caSecret: "" # holds ca.crt; without it, the system's authorities are trusted
  authentication: scram-sha-512 # or scram-sha-256, plain, tls (a client certificate) or none
  # Each component but the models is the user NAME-COMPONENT. The Secret of the same name holds
  # `password`, or `user.crt` and `user.key`. To use others:
  #   gateway: {name: sensors, secret: sensors-password}
  users: {}

topics:
  createdBy: job # or strimzi, or none if you run `coilwatch topics` yourself
  partitions: 6 # bounds the replicas of windowing and alerting, and cannot change later
  replicas: 0 # 0: for the job 3, or as many as the cluster has brokers; for Strimzi 3

strimzi:
  cluster: "" # the Kafka resource's name
  namespace: "" # where its operators watch; the release's by default
  apiVersion: kafka.strimzi.io/v1
  # A KafkaUser for each component, with only the rights that it needs. The Kafka resource must have
  # `authorization: {type: simple}`, or Strimzi makes no user and no Secret.
  users: false

# The gateway, the models and alerting use mutual TLS, and the console HTTPS. Each has the Secret
# NAME-COMPONENT-tls, or its `tlsSecret`, with tls.crt, tls.key and (but for the console) ca.crt.
tls:
  grpcOpenToAnyone: false # no TLS on gRPC: whoever reaches the gateway writes any asset's data
  issuerRef: {} # has cert-manager fill those Secrets, as in {name: plant-ca, kind: ClusterIssuer}

# Each further model is a component inference-NAME with a bundle, and takes the rest from here.
addedModelDefaults: &inference
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
  autoscaling: {enabled: false, maxReplicas: 6, cpuPerReplica: 600m}
  tlsSecret: ""
  bundle:
    volume: {} # your own model, as in {persistentVolumeClaim: {claimName: models}}
    path: "" # within it: a bundle, or a folder that holds several
  settings: {}

# The requests, over these replicas, cover what 1,000 transformers with a burst every 5 s were
# measured to take. No service uses more than one core, so none has a CPU limit.
components:
  gateway:
    replicas: 1
    resources:
      requests: {cpu: 500m, memory: 320Mi}
      limits: {memory: 512Mi}
    service: {type: ClusterIP, annotations: {}}
    tlsSecret: ""
    extraDnsNames: [] # for cert-manager: the names by which senders call it
    sendersCaSecret: "" # holds the ca.crt of the senders' certificates, if it is another one
    senders: "" # the text of a `sender,asset` CSV: what a certificate may write besides its CN
    spool: {sizeGi: 5, storageClass: ""} # a volume for each replica; records may fill 45% of it
    mqtt:
      url: "" # mqtts://HOST[:PORT]; with your own kafka.prefix, also set mqtt-topic and mqtt-client-id
      caSecret: "" # holds ca.crt
      passwordSecret: "" # holds `password`, for the setting mqtt-username
      certificateSecret: "" # holds tls.crt and tls.key
    modbus: "" # the text of the registers' CSV
    watchClaim: "" # a PersistentVolumeClaim that instruments drop files into
    settings: {} # flags of the service, such as burst-every-s: 5
  windowing:
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 384Mi}
      limits: {memory: 1280Mi} # late sources can hold 128 MiB in each partition
    autoscaling: {enabled: false, maxReplicas: 6, cpuPerReplica: 600m}
    settings: {}
  inference-gaf: *inference
  inference-convnext: *inference
  alerting:
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 384Mi}
      limits: {memory: 1536Mi} # 35 to 100 kB an asset, and 45 to 130 kB in /tmp
    autoscaling: {enabled: false, maxReplicas: 6, cpuPerReplica: 600m}
    tlsSecret: ""
    fleet: "" # the text of the fleet file
    alertmanagers: [] # a URL for each member of the cluster
    alertmanagerLabels: {} # over `namespace` and `installation`; "" leaves one out
    alertmanagerCaSecret: "" # holds ca.crt
    alertmanagerTokenSecret: "" # holds `token`
    settings: {}
  console:
    enabled: true
    replicas: 1
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1280Mi} # 35 kB an asset, and 100 kB for one in alarm
    service: {type: ClusterIP, annotations: {}}
    usersSecret: "" # holds users.json, from `coilwatch user`; NAME-console-users by default
    tokensSecret: "" # holds tokens.json, from `coilwatch token`; without it the API is closed
    https: true # false only behind a proxy that ends TLS
    tlsSecret: ""
    extraDnsNames: []
    history: {sizeGi: 10, storageClass: ""} # a volume for each replica; about 10 MB an asset
    opcua:
      clientsSecret: "" # switches the server on; holds clients.pem, the certificates that it trusts
      certificateSecret: "" # holds tls.crt and tls.key (RSA, with a URI); else it makes its own
    modbusServer:
      allow: [] # switches the server on; the clients' addresses or networks
      map: "" # the text of a fixed register map; else it gives new assets their registers
    scadaService: {type: ClusterIP, annotations: {}} # for those two, on ports 4840 and 502
    notifications:
      secret: "" # switches them on; holds `urls`, with one on each line
      ports: [25, 443, 465, 587] # that the network policy lets it call
    settings: {}
  topics: &task
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 256Mi}
  test: *task
  maintenance: # an idle pod in which to run doctor, backup, restore and dead-letters
    enabled: false
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 1Gi}

# For every pod. A component's own `pod` is merged over it, and its `extraEnv` adds variables.
pod:
  labels: {}
  annotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""
  securityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}

listenHost: 0.0.0.0 # or "[::]" where pods have IPv6 addresses

# Whatever is not listed is denied, in both directions. Each list holds NetworkPolicy peers.
networkPolicy:
  enabled: true
  senders: [] # may reach the gateway; nobody, until you say
  operators: [] # may reach the console; `kubectl port-forward` needs no entry
  scada: [] # may reach its OPC UA and Modbus servers
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
    - podSelector:
        matchLabels: {app.kubernetes.io/name: prometheus}
  # Calls go only to the ports of DNS and of what is set above. An empty list is any host.
  dns: []
  kafka: []
  kafkaPorts: [] # that brokers advertise, besides those in kafka.brokers
  extraEgress: [] # NetworkPolicy rules, for every pod

monitoring:
  serviceMonitor: {enabled: false, labels: {}, interval: 15s}
  prometheusRule: {enabled: false, labels: {}}
  dashboards:
    enabled: false
    namespace: "" # the release's by default
    labels: {grafana_dashboard: "1"}
    annotations: {}
