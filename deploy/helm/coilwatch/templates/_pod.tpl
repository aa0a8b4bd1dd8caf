{{/* The metadata and spec of one component's pod. */}}
{{- define "coilwatch.pod" -}}
{{- $c := .c -}}
{{- $image := .root.Values.image -}}
{{- $settings := include "coilwatch.settings" . | fromYaml -}}
{{- $variables := $settings.values -}}
{{- range $flag, $_ := $settings.secrets }}{{ $_ = set $variables $flag (print "/etc/coilwatch/secrets/" $flag) }}{{ end -}}
{{- range $flag, $_ := $settings.texts }}{{ $_ = set $variables $flag (printf "/etc/coilwatch/config/%s.csv" $flag) }}{{ end -}}
{{- range $flag, $folder := $settings.folders }}{{ $_ := set $variables $flag (printf "/var/lib/coilwatch/%s/%s" $flag ($folder.path | default "") | clean) }}{{ end -}}
{{- $role := dict "coilwatch/role" (ternary "service" "task" (hasKey $c "metrics")) -}}
{{- $annotations := $c.pod.annotations | default dict -}}
{{- with $settings.texts }}{{ $_ := set $annotations "checksum/config" (toJson . | sha256sum) }}{{ end -}}
metadata:
  labels: {{- include "coilwatch.labelsWith" (list .root (merge $role $c.selector ($c.pod.labels | default dict))) | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  automountServiceAccountToken: false
  # A Service named coilwatch-gateway would set variables that start with COILWATCH_.
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- with $c.pod.securityContext }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- range $key, $value := pick $c.pod "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- if $value }}
  {{ $key }}: {{ toJson $value }}
  {{- end }}
  {{- end }}
  {{- with $image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if $c.metrics }}
  terminationGracePeriodSeconds: 35 # 5 s asleep, and a drain of at most 20 s
  topologySpreadConstraints:
    - topologyKey: kubernetes.io/hostname
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- toYaml $c.selector | nindent 10 }}
  {{- else if $c.command }}
  # As the first process, sleep ignores SIGTERM.
  terminationGracePeriodSeconds: 1
  {{- else }}
  restartPolicy: {{ ternary "Never" "OnFailure" (eq $c.name "test") }}
  {{- end }}
  containers:
    - name: {{ $c.name }}
      {{- if $image.digest }}
      image: "{{ $image.repository }}@{{ $image.digest }}"
      {{- else }}
      image: "{{ $image.repository }}:{{ $image.tag | default .root.Chart.AppVersion }}"
      {{- end }}
      imagePullPolicy: {{ $image.pullPolicy }}
      {{- pick $c "command" "args" | toYaml | nindent 6 }}
      env:
        {{- range $flag, $value := $variables }}
        - name: COILWATCH_{{ $flag | upper | replace "-" "_" }}
          {{- /* Kubernetes expands $(NAME), and Go prints a large number as 1e+06. */}}
          value: {{ ternary (toString $value) (toJson $value) (kindIs "string" $value) | replace "$" "$$" | toJson }}
        {{- end }}
        {{- with $c.extraEnv }}{{ toYaml . | nindent 8 }}{{ end }}
      resources: {{- toYaml $c.resources | nindent 8 }}
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      terminationMessagePolicy: FallbackToLogsOnError
      {{- if $c.metrics }}
      ports:
        - {name: metrics, containerPort: {{ $c.metrics }}}
        {{- with $c.port }}
        - {name: {{ .name }}, containerPort: {{ .number }}}
        {{- end }}
        {{- range $server, $port := $c.scada }}
        - {name: {{ $server }}, containerPort: {{ $port.number }}}
        {{- end }}
      startupProbe:
        httpGet: {path: /healthz, port: metrics}
        periodSeconds: 2
        timeoutSeconds: 5
        failureThreshold: 90
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 5
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        periodSeconds: 5
        timeoutSeconds: 5
      {{- end }}
      {{- if $c.port }}
      # Callers learn only a moment later that the pod is going.
      lifecycle:
        preStop:
          sleep: {seconds: 5}
      {{- end }}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- if $settings.secrets }}
        - {name: secrets, mountPath: /etc/coilwatch/secrets, readOnly: true}
        {{- end }}
        {{- if $settings.texts }}
        - {name: config, mountPath: /etc/coilwatch/config, readOnly: true}
        {{- end }}
        {{- range $flag, $folder := $settings.folders }}
        - {name: {{ $flag }}, mountPath: /var/lib/coilwatch/{{ $flag }}{{ if $folder.readOnly }}, readOnly: true{{ end }}}
        {{- end }}
  volumes:
    - {name: tmp, emptyDir: {}}
    {{- with $settings.secrets }}
    - name: secrets
      projected:
        defaultMode: 0440
        sources:
          {{- range $flag, $source := . }}
          - secret:
              name: {{ first $source | quote }}
              items: [{key: {{ last $source }}, path: {{ $flag }}}]
          {{- end }}
    {{- end }}
    {{- if $settings.texts }}
    - {name: config, configMap: {name: {{ $c.fullName }}}}
    {{- end }}
    {{- range $flag, $folder := $settings.folders }}
    {{- with $folder.volume }}
    - {{ set . "name" $flag | toJson }}
    {{- end }}
    {{- end }}
{{- end }}
