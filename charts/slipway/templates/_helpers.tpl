{{- define "slipway.name" -}}
{{ contains "slipway" .Release.Name | ternary .Release.Name (printf "%s-slipway" .Release.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "slipway.selector" -}}
app.kubernetes.io/name: slipway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "slipway.labels" -}}
{{ include "slipway.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "slipway.metadata" -}}
name: {{ include "slipway.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "slipway.labels" . | nindent 2 }}
{{- end }}

{{- define "slipway.usesSqlite" -}}
{{ if not (has "SLIPWAY_DATABASE_URL" .Values.secret.keys) }}true{{ end }}
{{- end }}

{{- define "slipway.usesKubernetes" -}}
{{ if or (not .Values.argo.url) .Values.synthesis.enabled }}true{{ end }}
{{- end }}

{{/* The ConfigMap that holds the configuration file. Empty if there is no file. */}}
{{- define "slipway.configMap" -}}
{{ if .Values.config }}{{ include "slipway.name" . }}{{ else }}{{ default "" .Values.configMap }}{{ end }}
{{- end }}

{{/* The worker's environment. A secret is given as the path of its file, which is read at each use. */}}
{{- define "slipway.env" -}}
{{- $env := dict
  "TEMPORAL_ADDRESS" (required "Set temporal.address to host:port of Temporal's frontend." .Values.temporal.address)
  "TEMPORAL_NAMESPACE" .Values.temporal.namespace
  "ARGO_NAMESPACE" .Values.argo.namespace
  "ARGO_URL" .Values.argo.url
  "SLIPWAY_GIT_URL" (join "," .Values.git.urls)
  "SLIPWAY_GIT_USERNAME" .Values.git.username
  "SLIPWAY_DATA_DIR" "/var/lib/slipway"
  "SLIPWAY_LISTEN" "0.0.0.0:8080"
  "HOME" "/tmp" }}
{{- if .Values.synthesis.enabled }}
{{- $env = merge $env (dict "SLIPWAY_SYNTHESIS" "true" "SLIPWAY_FUNCTIONS_DIR" .Values.synthesis.functionsDir) }}
{{- end }}
{{- if include "slipway.configMap" . }}
{{- $_ := set $env "SLIPWAY_CONFIG" "/etc/slipway-config/slipway.yaml" }}
{{- end }}
{{- range .Values.secret.keys }}
{{- $isPath := or (hasSuffix "_PATH" .) (has . (list "SLIPWAY_GIT_SSH_KEY" "SLIPWAY_GIT_KNOWN_HOSTS")) }}
{{- $_ := set $env ($isPath | ternary . (printf "%s_FILE" .)) (printf "/etc/slipway/%s" .) }}
{{- end }}
{{- range $name, $value := mergeOverwrite $env .Values.env }}
{{- if ne (toString $value) "" }}
- name: {{ $name | quote }}
  {{- /* Kubernetes would expand $(NAME). */}}
  value: {{ $value | toString | replace "$" "$$" | quote }}
{{- end }}
{{- end }}
{{- end }}
