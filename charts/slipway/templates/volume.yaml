{{- if include "slipway.usesSqlite" . }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "slipway.metadata" . | nindent 2 }}
  annotations:
    # It holds the history and the locks.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: { storage: {{ quote .Values.persistence.size }} }
{{- end }}
