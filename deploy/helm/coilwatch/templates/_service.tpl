{{/* A Service in front of a component. Also takes its `service` values, and its `ports` by name. */}}
{{- define "coilwatch.service" }}
---
apiVersion: v1
kind: Service
metadata: {{- include "coilwatch.metadata" . | nindent 2 }}
  {{- with (.service | default dict).annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if .c.model }}
  # DNS gives every replica's address, and alerting takes turns among them.
  clusterIP: None
  {{- else }}
  type: {{ .service.type }}
  {{- if ne .service.type "ClusterIP" }}
  # Keeps the caller's address, by which the network policy admits it.
  externalTrafficPolicy: Local
  {{- end }}
  {{- end }}
  {{- if eq .c.name "console" }}
  # A session is known only to the replica that began it.
  sessionAffinity: ClientIP
  {{- end }}
  selector: {{- toYaml .c.selector | nindent 4 }}
  ports:
    {{- range $name, $port := .ports }}
    - {name: {{ $name }}, port: {{ $port.outside | default $port.number }}, targetPort: {{ $name }}}
    {{- end }}
{{- end }}
