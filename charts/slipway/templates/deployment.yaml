{{- $usesSqlite := include "slipway.usesSqlite" . }}
{{- if and $usesSqlite (gt (int .Values.replicas) 1) }}
{{- fail "Several replicas must share a ledger: add SLIPWAY_DATABASE_URL to your Secret and to secret.keys." }}
{{- end }}
{{- if and .Values.argo.url (not (has "ARGO_TOKEN" .Values.secret.keys)) }}
{{- fail "argo.url needs a token: add ARGO_TOKEN to your Secret and to secret.keys." }}
{{- end }}
{{- if and .Values.config .Values.configMap }}
{{- fail "config and configMap both give the configuration file: keep one of the two." }}
{{- end }}
{{- $configMap := include "slipway.configMap" . }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "slipway.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $usesSqlite }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
    {{- end }}
  selector:
    matchLabels: {{- include "slipway.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "slipway.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      serviceAccountName: {{ include "slipway.name" . }}
      automountServiceAccountToken: {{ not (empty (include "slipway.usesKubernetes" .)) }}
      # Otherwise a Service named slipway-git or temporal would add variables that look like settings.
      enableServiceLinks: false
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "slipway.selector" . | nindent 14 }}
      containers:
        - name: worker
          {{- $repository := required "Set image.repository to an image built from slipway's Dockerfile." .Values.image.repository }}
          image: {{ printf "%s:%s" $repository (default .Chart.AppVersion .Values.image.tag) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [worker]
          env: {{- include "slipway.env" . | trim | nindent 12 }}
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/slipway }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.secret.keys }}
            - { name: secret, mountPath: /etc/slipway, readOnly: true }
            {{- end }}
            {{- if $configMap }}
            # As a folder, since Kubernetes does not update a file that is mounted with subPath.
            - { name: slipway-config, mountPath: /etc/slipway-config, readOnly: true }
            {{- end }}
            {{- range $index, $name := .Values.configSecrets }}
            - { name: slipway-secret-{{ $index }}, mountPath: {{ printf "/secrets/%s" $name | quote }}, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if $usesSqlite }}
          persistentVolumeClaim: { claimName: {{ include "slipway.name" . }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        - { name: tmp, emptyDir: {} }
        {{- if .Values.secret.keys }}
        - name: secret
          secret:
            secretName: {{ required "Set secret.name to the Secret that holds secret.keys." .Values.secret.name | quote }}
            defaultMode: 288 # 0440
            items:
              {{- range .Values.secret.keys }}
              - { key: {{ quote . }}, path: {{ quote . }} }
              {{- end }}
        {{- end }}
        {{- if $configMap }}
        - name: slipway-config
          configMap: { name: {{ quote $configMap }} }
        {{- end }}
        {{- range $index, $name := .Values.configSecrets }}
        - name: slipway-secret-{{ $index }}
          secret:
            secretName: {{ quote $name }}
            defaultMode: 288 # 0440
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
