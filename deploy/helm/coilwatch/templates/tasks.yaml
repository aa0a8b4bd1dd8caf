{{- $all := include "coilwatch.components" . | fromYaml }}
{{- with $all.topics }}
{{- $pod := include "coilwatch.pod" (dict "root" $ "c" .) }}
{{- /*
Not a hook: one before the install would wait for a user that Strimzi has yet to make, and one after
it for services that wait for the topics. A Job cannot change, so each revision has its own.
*/}}
{{- $name := printf "%s-%s" .fullName (print $.Release.Revision $pod | sha256sum | trunc 8) }}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "coilwatch.metadata" (dict "root" $ "c" (merge (dict "fullName" $name) .)) | nindent 2 }}
spec:
  backoffLimit: 10
  template: {{- $pod | nindent 4 }}
{{- end }}
{{- with $all.maintenance }}
{{- $it := dict "root" $ "c" . }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "coilwatch.metadata" $it | nindent 2 }}
spec:
  selector:
    matchLabels: {{- toYaml .selector | nindent 6 }}
  template: {{- include "coilwatch.pod" $it | nindent 4 }}
{{- end }}
{{- $test := include "coilwatch.pod" (dict "root" $ "c" $all.test) | fromYaml }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
---
apiVersion: v1
kind: Pod
{{ merge (dict "metadata" (dict "name" $all.test.fullName "namespace" .Release.Namespace "annotations" $hook)) $test | toYaml }}
