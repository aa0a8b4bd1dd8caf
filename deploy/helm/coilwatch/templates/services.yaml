{{- range $c := include "coilwatch.components" . | fromYaml }}
{{- if $c.metrics }}
{{- $it := dict "root" $ "c" $c }}
{{- $scales := dig "autoscaling" "enabled" false $c }}
---
apiVersion: apps/v1
kind: {{ if $c.claim }}StatefulSet{{ else }}Deployment{{ end }}
metadata: {{- include "coilwatch.metadata" $it | nindent 2 }}
spec:
  {{- if not $scales }}
  replicas: {{ $c.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- toYaml $c.selector | nindent 6 }}
  {{- with get $c ($c.claim | default "") }}
  serviceName: {{ include "coilwatch.name" $ }}-metrics
  podManagementPolicy: Parallel
  volumeClaimTemplates:
    - metadata: {name: {{ $c.claim }}}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .sizeGi }}Gi}
  {{- else }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  {{- if $c.model }}
  # The old replica stays until cached DNS answers, which lack the new one, have expired.
  minReadySeconds: 30
  {{- end }}
  template: {{- include "coilwatch.pod" $it | nindent 4 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "coilwatch.metadata" $it | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $c.selector | nindent 6 }}
{{- with $c.port }}
{{- include "coilwatch.service" (dict "root" $ "c" $c "service" $c.service "ports" (dict .name .)) }}
{{- end }}
{{- with $c.scada }}
{{- $named := merge (dict "fullName" (printf "%s-scada" (include "coilwatch.name" $))) $c }}
{{- include "coilwatch.service" (dict "root" $ "c" $named "service" $c.scadaService "ports" .) }}
{{- end }}
{{- with (include "coilwatch.settings" $it | fromYaml).texts }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "coilwatch.metadata" $it | nindent 2 }}
data:
  {{- range $flag, $text := . }}
  {{ $flag }}.csv: {{ toJson $text }}
  {{- end }}
{{- end }}
{{- if $scales }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "coilwatch.metadata" $it | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ $c.fullName }}}
  minReplicas: {{ $c.replicas }}
  maxReplicas: {{ $c.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: {{ quote $c.autoscaling.cpuPerReplica }}}
  # Each change moves partitions or connections, and a start costs CPU of its own.
  behavior:
    scaleUp: {stabilizationWindowSeconds: 120}
    scaleDown: {stabilizationWindowSeconds: 900}
{{- end }}
{{- if and $c.tlsSecret $.Values.tls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "coilwatch.metadata" $it | nindent 2 }}
spec:
  secretName: {{ quote $c.tlsSecret }}
  issuerRef: {{ toJson $.Values.tls.issuerRef }}
  commonName: {{ $c.fullName }}
  dnsNames: {{ concat (list $c.fullName $c.host) ($c.extraDnsNames | default list) | toJson }}
  usages: [digital signature, {{ if $c.port }}server{{ else }}client{{ end }} auth]
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
{{- end }}
{{- end }}
{{- end }}
