{{- /* Values that the schema takes one by one, but that cannot work together. */}}
{{- $v := .Values }}
{{- $all := include "coilwatch.components" . | fromYaml }}
{{- $gateway := $all.gateway }}

{{- if and (not $v.kafka.tls.enabled) (has $v.kafka.authentication (list "tls" "plain")) }}
{{- fail (printf "kafka.authentication %s needs kafka.tls.enabled." $v.kafka.authentication) }}
{{- end }}

{{- if and (or $v.strimzi.users (eq $v.topics.createdBy "strimzi")) (not $v.strimzi.cluster) }}
{{- fail "Strimzi ignores a resource that names no cluster. Set strimzi.cluster." }}
{{- end }}

{{- if and $v.strimzi.users (not (has $v.kafka.authentication (list "scram-sha-512" "tls"))) }}
{{- fail "strimzi.users needs kafka.authentication scram-sha-512 or tls." }}
{{- end }}

{{- if and (gt (int $gateway.replicas) 1) (or $gateway.mqtt.url $gateway.modbus $gateway.watchClaim) }}
{{- fail "Gateways cannot share an MQTT session, Modbus registers or a watched folder. Set components.gateway.replicas to 1." }}
{{- end }}

{{- /* The gateway names both after the prefix, which changes whenever the partition count does. */}}
{{- if and $gateway.mqtt.url (ne $v.kafka.prefix "coilwatch") }}
{{- if not (and (get $gateway.settings "mqtt-topic") (get $gateway.settings "mqtt-client-id")) }}
{{- fail "The MQTT topic and session would follow kafka.prefix, and senders that use the old topic would go unheard. Set mqtt-topic and mqtt-client-id in components.gateway.settings. Until now they were PREFIX and PREFIX-gateway, with the prefix that the gateway ran under." }}
{{- end }}
{{- end }}

{{- if and $v.tls.grpcOpenToAnyone (or $gateway.senders $gateway.sendersCaSecret) }}
{{- fail "With tls.grpcOpenToAnyone no sender is known by name. Unset it, or the gateway's senders and sendersCaSecret." }}
{{- end }}

{{- with $all.console }}
{{- if and .opcua.certificateSecret (not .opcua.clientsSecret) }}
{{- fail "The OPC UA server would trust no client. Set components.console.opcua.clientsSecret." }}
{{- end }}
{{- if and .modbusServer.map (not .modbusServer.allow) }}
{{- fail "The Modbus server would answer no client. Set components.console.modbusServer.allow." }}
{{- end }}
{{- if gt (int .replicas) 1 }}
{{- if .notifications.secret }}
{{- fail "Each console would send every notification. Set components.console.replicas to 1." }}
{{- end }}
{{- if and .modbusServer.allow (not .modbusServer.map) }}
{{- fail "Each console would give the assets other registers. Set components.console.modbusServer.map, or its replicas to 1." }}
{{- end }}
{{- if and .opcua.clientsSecret (not .opcua.certificateSecret) }}
{{- fail "Each console would make another OPC UA certificate. Set components.console.opcua.certificateSecret, or its replicas to 1." }}
{{- end }}
{{- end }}
{{- end }}

{{- $users := dict }}
{{- range $name, $c := $all }}
  {{- $most := int $c.replicas }}
  {{- if dig "autoscaling" "enabled" false $c }}
    {{- $most = int $c.autoscaling.maxReplicas }}
    {{- if not (and (ge (int $c.replicas) 1) (le (int $c.replicas) $most)) }}
    {{- fail (printf "With autoscaling, components.%s.replicas is the least number. Give 1 to maxReplicas." $name) }}
    {{- end }}
  {{- end }}
  {{- if and (dig "kafka" "group" false $c) (gt $most (int $v.topics.partitions)) }}
  {{- fail (printf "%s would have up to %d replicas, but topics.partitions gives work to only %v." $name $most $v.topics.partitions) }}
  {{- end }}
  {{- if and $c.bundle $c.bundle.path (not $c.bundle.volume) }}
  {{- fail (printf "components.%s.bundle has a path but no volume, so the shipped model would be served." $name) }}
  {{- end }}
  {{- if and $c.added (not $c.bundle.volume) }}
  {{- fail (printf "components.%s is no shipped model, so it needs bundle.volume." $name) }}
  {{- end }}
  {{- if gt (len $c.fullName) 63 }}
  {{- fail (printf "%s is longer than the 63 characters of a Service's name. Shorten the name of the model or of the release." $c.fullName) }}
  {{- end }}
  {{- if and $v.strimzi.users $c.kafka }}
    {{- with get $users $c.user.name }}
    {{- fail (printf "With strimzi.users, %s and %s each need a name of their own in kafka.users." . $name) }}
    {{- end }}
    {{- $_ := set $users $c.user.name $name }}
  {{- end }}
{{- end }}
