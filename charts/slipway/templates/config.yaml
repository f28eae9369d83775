{{- /* The pod has no checksum of this file: the worker takes up a change while it runs. */}}
{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "slipway.metadata" . | nindent 2 }}
data:
  slipway.yaml: | {{- toYaml .Values.config | nindent 4 }}
{{- end }}
