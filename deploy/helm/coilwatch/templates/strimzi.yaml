{{- $strimzi := .Values.strimzi }}
{{- $prefix := .Values.kafka.prefix }}
{{- $namespace := $strimzi.namespace | default .Release.Namespace }}
{{- $labels := include "coilwatch.labelsWith" (list . (dict "strimzi.io/cluster" $strimzi.cluster)) }}
{{- $topics := .Files.Get "files/topics.json" | fromJson }}

{{- if eq .Values.topics.createdBy "strimzi" }}
{{- $partitions := int .Values.topics.partitions }}
{{- $replicas := .Values.topics.replicas | default 3 }}
{{- /* Strimzi would add partitions when asked, and Kafka cannot take them away again. */}}
{{- with lookup $strimzi.apiVersion "KafkaTopic" $namespace (print $prefix ".samples") }}
{{- if ne (int .spec.partitions) $partitions }}
{{- fail (printf "topics.partitions is %d, but the topics have %v. An asset's state lies in its partition, so the count cannot change. Back up, and restore under another kafka.prefix." $partitions .spec.partitions) }}
{{- end }}
{{- end }}
{{- range $topic, $config := $topics }}
---
apiVersion: {{ $strimzi.apiVersion }}
kind: KafkaTopic
metadata:
  name: {{ $prefix }}.{{ $topic }}
  namespace: {{ quote $namespace }}
  labels: {{- $labels | nindent 4 }}
  annotations:
    # Strimzi deletes a topic with its resource, and these hold the baselines and the history.
    helm.sh/resource-policy: keep
    # Argo CD prunes what a new prefix no longer renders, whatever Helm's annotation says.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  partitions: {{ $partitions }}
  replicas: {{ $replicas }}
  config: {{- set $config "min.insync.replicas" (sub $replicas 1 | max 1 | toString) | toYaml | nindent 4 }}
{{- end }}
{{- end }}

{{- range $c := include "coilwatch.components" . | fromYaml }}
{{- if and $strimzi.users $c.kafka }}
---
apiVersion: {{ $strimzi.apiVersion }}
kind: KafkaUser
metadata:
  name: {{ quote $c.user.name }}
  namespace: {{ quote $namespace }}
  labels: {{- $labels | nindent 4 }}
spec:
  authentication:
    type: {{ $.Values.kafka.authentication }}
  authorization:
    type: simple
    acls:
      {{- range $topic, $_ := $topics }}
      - resource: {type: topic, name: {{ $prefix }}.{{ $topic }}, patternType: literal}
        operations:
          - Describe
          {{- if $c.kafka.inspects }}
          - DescribeConfigs
          {{- end }}
          {{- if or $c.kafka.inspects (has $topic ($c.kafka.reads | default list)) }}
          - Read
          {{- end }}
          {{- if has $topic ($c.kafka.writes | default list) }}
          - Write
          {{- end }}
          {{- if $c.kafka.creates }}
          - Create
          {{- end }}
      {{- end }}
      {{- range $c.kafka.describesGroups }}
      - resource: {type: group, name: {{ $prefix }}.{{ . }}, patternType: literal}
        operations: [Describe]
      {{- end }}
      {{- range ternary (list $c.name) $c.kafka.movesGroups (hasKey $c.kafka "group") }}
      - resource: {type: group, name: {{ $prefix }}.{{ . }}, patternType: literal}
        operations: [Read]
      - resource: {type: transactionalId, name: {{ $prefix }}.{{ . }}., patternType: prefix}
        operations: [Write]
      {{- end }}
{{- end }}
{{- end }}
