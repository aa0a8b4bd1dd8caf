{{/*
One component's settings, each under the name of its flag:
  values    given as they are
  secrets   a file from a Secret, as [SECRET, KEY]
  texts     a file from the component's ConfigMap
  folders   a volume
*/}}
{{- define "coilwatch.settings" -}}
{{- $v := .root.Values -}}
{{- $c := .c -}}
{{- $values := deepCopy ($c.settings | default dict) -}}
{{- $secrets := dict -}}
{{- $texts := dict -}}
{{- $folders := dict -}}
{{- $_ := "" -}}

{{- with $c.metrics }}{{ $_ = set $values "metrics" (printf "%s:%v" $v.listenHost .) }}{{ end -}}
{{- with $c.port }}{{ $_ = set $values "listen" (printf "%s:%v" $v.listenHost .number) }}{{ end -}}
{{- range $server, $port := $c.scada }}{{ $_ = set $values (print $server "-listen") (printf "%s:%v" $v.listenHost $port.number) }}{{ end -}}
{{- with $c.claim }}{{ $_ = set $folders . dict }}{{ end -}}

{{- if $c.kafka -}}
  {{- $_ = set $values "brokers" (join "," $v.kafka.brokers) -}}
  {{- $_ = set $values "prefix" $v.kafka.prefix -}}
  {{- if $v.kafka.tls.enabled -}}
    {{- $_ = set $values "kafka-tls" true -}}
    {{- with $v.kafka.tls.caSecret }}{{ $_ = set $secrets "kafka-ca" (list . "ca.crt") }}{{ end -}}
  {{- end -}}
  {{- if eq $v.kafka.authentication "tls" -}}
    {{- $_ = set $secrets "kafka-cert" (list $c.user.secret "user.crt") -}}
    {{- $_ = set $secrets "kafka-key" (list $c.user.secret "user.key") -}}
  {{- else if ne $v.kafka.authentication "none" -}}
    {{- $_ = set $values "kafka-mechanism" (upper $v.kafka.authentication) -}}
    {{- $_ = set $values "kafka-username" $c.user.name -}}
    {{- $_ = set $secrets "kafka-password-file" (list $c.user.secret "password") -}}
  {{- end -}}
{{- end -}}

{{- with $c.tlsSecret -}}
  {{- $_ = set $secrets "tls-cert" (list . "tls.crt") -}}
  {{- $_ = set $secrets "tls-key" (list . "tls.key") -}}
  {{- if $c.grpc }}{{ $_ = set $secrets "tls-ca" (list ($c.sendersCaSecret | default .) "ca.crt") }}{{ end -}}
{{- else -}}
  {{- if eq ($c.grpc | default "") "server" }}{{ $_ = set $values "open-to-anyone" true }}{{ end -}}
{{- end -}}

{{- range $flag := list "senders" "modbus" "fleet" -}}
  {{- with get $c $flag }}{{ $_ = set $texts $flag . }}{{ end -}}
{{- end -}}

{{- if eq $c.name "gateway" -}}
  {{- /* SQLite's file can be twice the size of the records in it. */ -}}
  {{- $_ = set $values "spool-mb" (mul $c.spool.sizeGi 483) -}}
  {{- with $c.watchClaim }}{{ $_ = set $folders "watch" (dict "volume" (dict "persistentVolumeClaim" (dict "claimName" .))) }}{{ end -}}
  {{- with $c.mqtt.url }}{{ $_ = set $values "mqtt" . }}{{ end -}}
  {{- with $c.mqtt.caSecret }}{{ $_ = set $secrets "mqtt-ca" (list . "ca.crt") }}{{ end -}}
  {{- with $c.mqtt.passwordSecret }}{{ $_ = set $secrets "mqtt-password-file" (list . "password") }}{{ end -}}
  {{- with $c.mqtt.certificateSecret -}}
    {{- $_ = set $secrets "mqtt-cert" (list . "tls.crt") -}}
    {{- $_ = set $secrets "mqtt-key" (list . "tls.key") -}}
  {{- end -}}
{{- else if $c.model -}}
  {{- if $c.bundle.volume }}{{ $_ = set $folders "model" (set (deepCopy $c.bundle) "readOnly" true) }}{{ end -}}
{{- else if eq $c.name "alerting" -}}
  {{- $_ = merge $values (dict "gaf" "none" "convnext" "none") -}}
  {{- $added := list -}}
  {{- range include "coilwatch.components" .root | fromYaml -}}
    {{- if .added -}}
      {{- $added = append $added (printf "%s=%s:%v" .model .host .port.number) -}}
    {{- else if .model -}}
      {{- $_ = set $values .model (printf "%s:%v" .host .port.number) -}}
    {{- end -}}
  {{- end -}}
  {{- with $added }}{{ $_ = set $values "models" (join " " .) }}{{ end -}}
  {{- with $c.alertmanagers }}{{ $_ = set $values "alertmanager" (join " " .) }}{{ end -}}
  {{- /* The labels that the alerts of the Prometheus rules have, so that one route takes both. */ -}}
  {{- $release := .root.Release -}}
  {{- $usual := dict "namespace" $release.Namespace "installation" (printf "%s/%s" $release.Namespace $release.Name) -}}
  {{- $labels := list -}}
  {{- range $label, $value := mergeOverwrite $usual $c.alertmanagerLabels -}}
    {{- if $value }}{{ $labels = append $labels (printf "%s=%s" $label $value) }}{{ end -}}
  {{- end -}}
  {{- with $labels }}{{ $_ = set $values "alertmanager-label" (join " " .) }}{{ end -}}
  {{- with $c.alertmanagerCaSecret }}{{ $_ = set $secrets "alertmanager-ca" (list . "ca.crt") }}{{ end -}}
  {{- with $c.alertmanagerTokenSecret }}{{ $_ = set $secrets "alertmanager-token-file" (list . "token") }}{{ end -}}
{{- else if eq $c.name "console" -}}
  {{- $_ = set $secrets "users" (list ($c.usersSecret | default (print $c.fullName "-users")) "users.json") -}}
  {{- with $c.tokensSecret }}{{ $_ = set $secrets "tokens" (list . "tokens.json") }}{{ end -}}
  {{- with $c.opcua.clientsSecret }}{{ $_ = set $secrets "opcua-clients" (list . "clients.pem") }}{{ end -}}
  {{- with $c.opcua.certificateSecret -}}
    {{- $_ = set $secrets "opcua-cert" (list . "tls.crt") -}}
    {{- $_ = set $secrets "opcua-key" (list . "tls.key") -}}
  {{- end -}}
  {{- with $c.modbusServer.allow }}{{ $_ = set $values "modbus-allow" (join " " .) }}{{ end -}}
  {{- with $c.modbusServer.map }}{{ $_ = set $texts "modbus-map" . }}{{ end -}}
  {{- with $c.notifications.secret }}{{ $_ = set $secrets "notify-file" (list . "urls") }}{{ end -}}
{{- else if eq $c.name "topics" -}}
  {{- $_ = set $values "partitions" $v.topics.partitions -}}
  {{- with $v.topics.replicas }}{{ $_ = set $values "replicas" . }}{{ end -}}
{{- end -}}

{{- dict "values" $values "secrets" $secrets "texts" $texts "folders" $folders | toYaml -}}
{{- end }}
