{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $all := include "coilwatch.components" . | fromYaml }}
{{- $kafkaPorts := $policy.kafkaPorts }}
{{- range .Values.kafka.brokers }}{{ $kafkaPorts = append $kafkaPorts (splitList ":" . | last) }}{{ end }}
{{- range $c := $all }}
{{- $callers := list }}
{{- if $c.model }}{{ $callers = list (dict "podSelector" (dict "matchLabels" $all.alerting.selector)) }}{{ end }}
{{- if eq $c.name "gateway" }}{{ $callers = $policy.senders }}{{ end }}
{{- if eq $c.name "console" }}{{ $callers = $policy.operators }}{{ end }}
{{- $ports := list }}
{{- range append ($c.alertmanagers | default list) (dig "mqtt" "url" "" $c) | compact }}
  {{- $url := urlParse . }}
  {{- $usual := get (dict "http" 80 "https" 443 "mqtt" 1883 "mqtts" 8883) $url.scheme }}
  {{- $ports = append $ports (regexFind ":[0-9]+$" $url.host | trimPrefix ":" | default $usual) }}
{{- end }}
{{- if dig "notifications" "secret" "" $c }}{{ $ports = concat $ports $c.notifications.ports }}{{ end }}
{{- with $c.modbus }}
  {{- $ports = append $ports 502 }}
  {{- range regexFindAll "(?m):[0-9]{1,5}[\" ]*([,;\t\r]|$)" . -1 }}{{ $ports = append $ports (regexFind "[0-9]+" .) }}{{ end }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "coilwatch.metadata" (dict "root" $ "c" $c) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- toYaml $c.selector | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- $scraped := and $c.metrics $policy.scrapers }}
  {{- $polled := and $c.scada $policy.scada }}
  {{- if or $scraped $callers $polled }}
  ingress:
    {{- if $scraped }}
    - from: {{ toJson $policy.scrapers }}
      ports: [{port: {{ $c.metrics }}}]
    {{- end }}
    {{- with $callers }}
    - from: {{ toJson . }}
      ports: [{port: {{ $c.port.number }}}]
    {{- end }}
    {{- with $polled }}
    - from: {{ toJson . }}
      ports: {{- range $c.scada }}
        - port: {{ .number }}
        {{- end }}
    {{- end }}
  {{- end }}
  {{- if or $c.kafka $policy.extraEgress }}
  egress:
    {{- if $c.kafka }}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
      {{- with $policy.dns }}
      to: {{ toJson . }}
      {{- end }}
    {{- /* A policy sees the pod's port, not the Service's, and OpenShift's DNS pods listen on 5353. */}}
    {{- $openShift := dict "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" "openshift-dns")) }}
    - ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
      to: {{ $policy.dns | default (list $openShift) | toJson }}
    - ports: {{- range toStrings $kafkaPorts | uniq }}
        - port: {{ . }}
        {{- end }}
      {{- with $policy.kafka }}
      to: {{ toJson . }}
      {{- end }}
    {{- end }}
    {{- range $model := $all }}
    {{- if and $model.model (eq $c.name "alerting") }}
    - ports: [{port: {{ $model.port.number }}}]
      to: [{podSelector: {matchLabels: {{ toJson $model.selector }}}}]
    {{- end }}
    {{- end }}
    {{- range toStrings $ports | uniq }}
    - ports: [{port: {{ . }}}]
    {{- end }}
    {{- with $policy.extraEgress }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}
