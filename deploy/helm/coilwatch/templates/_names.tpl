{{/* Short enough for the longest suffix, and for a StatefulSet's revision label. */}}
{{- define "coilwatch.name" -}}
{{- $name := .Release.Name | replace "." "-" -}}
{{- if not (contains "coilwatch" $name) }}{{ $name = printf "%s-coilwatch" $name }}{{ end -}}
{{- if regexMatch "^[0-9]" $name }}{{ $name = printf "x%s" $name }}{{ end -}}
{{- if gt (len $name) 44 }}{{ $name = printf "%s-%s" (trunc 37 $name) (sha256sum $name | trunc 6) }}{{ end -}}
{{- $name -}}
{{- end }}

{{- define "coilwatch.selector" -}}
app.kubernetes.io/name: coilwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "coilwatch.labels" -}}
{{ include "coilwatch.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The chart's labels with a site's over them. Takes a list of the root and those. */}}
{{- define "coilwatch.labelsWith" -}}
{{ mergeOverwrite (include "coilwatch.labels" (first .) | fromYaml) (last .) | toYaml }}
{{- end }}

{{/*
The enabled components by name: each one's facts from files/components.yaml, its values, and the
names that follow from both. Templates of one component take a dict of `root` and that, as `c`.
*/}}
{{- define "coilwatch.components" -}}
{{- $facts := .Files.Get "files/components.yaml" | fromYaml -}}
{{- $all := dict -}}
{{- $known := merge dict $facts.services $facts.tasks -}}
{{- range $name, $given := .Values.components -}}
  {{- $own := get $known $name -}}
  {{- if not $own -}}
    {{- $model := trimPrefix "inference-" $name -}}
    {{- $own = merge (dict "model" $model "added" true "args" (list "serve" "inference" "--name" $model)) (deepCopy $facts.addedModel) -}}
    {{- $given = mergeOverwrite (deepCopy $.Values.addedModelDefaults) (deepCopy $given) -}}
  {{- end -}}
  {{- $c := merge dict $own (deepCopy $given) -}}
  {{- $full := printf "%s-%s" (include "coilwatch.name" $) $name -}}
  {{- $_ := set $c "name" $name -}}
  {{- $_ = set $c "fullName" $full -}}
  {{- $_ = set $c "host" (printf "%s.%s.svc" $full $.Release.Namespace) -}}
  {{- $_ = set $c "selector" (set (include "coilwatch.selector" $ | fromYaml) "app.kubernetes.io/component" $name) -}}
  {{- $_ = set $c "pod" (mergeOverwrite (deepCopy $.Values.pod) ($c.pod | default dict)) -}}
  {{- $secured := or $c.https (and $c.grpc (not $.Values.tls.grpcOpenToAnyone)) -}}
  {{- $_ = set $c "tlsSecret" (ternary ($c.tlsSecret | default (printf "%s-tls" $full)) "" (not (not $secured))) -}}
  {{- $user := dig $name "name" $full $.Values.kafka.users -}}
  {{- $_ = set $c "user" (dict "name" $user "secret" (dig $name "secret" $user $.Values.kafka.users)) -}}
  {{- if not (dig "opcua" "clientsSecret" "" $c) }}{{ $_ = unset ($c.scada | default dict) "opcua" }}{{ end -}}
  {{- if not (dig "modbusServer" "allow" list $c) }}{{ $_ = unset ($c.scada | default dict) "modbus" }}{{ end -}}
  {{- $needed := or (ne $name "topics") (eq $.Values.topics.createdBy "job") -}}
  {{- if and $needed (dig "enabled" true $c) }}{{ $_ = set $all $name $c }}{{ end -}}
{{- end -}}
{{- toYaml $all -}}
{{- end }}

{{- define "coilwatch.metadata" -}}
name: {{ .c.fullName }}
namespace: {{ .root.Release.Namespace | quote }}
labels: {{- include "coilwatch.labelsWith" (list .root .c.selector) | nindent 2 }}
{{- end }}
