{{- $name := include "coilwatch.name" . }}
{{- $monitoring := .Values.monitoring }}
---
# Every replica, ready or not: one that has stalled is the one to look at.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-metrics
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coilwatch.labelsWith" (list . (dict "app.kubernetes.io/component" "metrics")) | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "coilwatch.selector" . | nindent 4 }}
    coilwatch/role: service
  ports:
    - {name: metrics, port: 19460, targetPort: metrics}

{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coilwatch.labelsWith" (list . $monitoring.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "coilwatch.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - port: metrics
      interval: {{ $monitoring.serviceMonitor.interval }}
      # The dashboards and rules select by these.
      relabelings:
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component]
          targetLabel: job
          replacement: coilwatch-$1
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
        - action: replace
          targetLabel: installation
          replacement: {{ .Release.Namespace }}/{{ .Release.Name }}
{{- end }}

{{- if $monitoring.prometheusRule.enabled }}
{{- $groups := list }}
{{- range $path, $_ := .Files.Glob "files/rules/*.yaml" }}
{{- $groups = concat $groups ($.Files.Get $path | fromYaml).groups }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "coilwatch.labelsWith" (list . $monitoring.prometheusRule.labels) | nindent 4 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}

{{- if $monitoring.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $monitoring.dashboards.namespace | default $.Release.Namespace | quote }}
  labels: {{- include "coilwatch.labelsWith" (list $ $monitoring.dashboards.labels) | nindent 4 }}
  {{- with $monitoring.dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  coilwatch-{{ base $path }}: {{ $.Files.Get $path | toJson }}
{{- end }}
{{- end }}
