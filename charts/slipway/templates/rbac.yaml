{{- /* Roles outside the release's namespace carry it in their name, so that two releases do not collide. */}}
{{- $name := printf "%s-%s" .Release.Namespace (include "slipway.name" .) }}
{{- $subject := dict "kind" "ServiceAccount" "name" (include "slipway.name" .) "namespace" .Release.Namespace }}
{{- $anyNamespace := has "*" .Values.argo.applicationNamespaces }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "slipway.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.serviceAccount.annotations | nindent 4 }}
{{- if include "slipway.usesKubernetes" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "slipway.labels" . | nindent 4 }}
rules:
  {{- if not .Values.argo.url }}
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch{{ if $anyNamespace }}, patch{{ end }}]
  - apiGroups: [argoproj.io]
    resources: [appprojects, applicationsets]
    verbs: [get]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [argocd-cm]
    verbs: [get]
  - apiGroups: [flagger.app]
    resources: [canaries]
    verbs: [list, watch]
  - apiGroups: [serving.knative.dev]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [keda.sh]
    resources: [scaledjobs]
    verbs: [list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
  {{- if .Values.argo.readLogs }}
  - apiGroups: ['']
    resources: [pods/log]
    verbs: [get]
  {{- end }}
  {{- end }}
  {{- if .Values.synthesis.enabled }}
  - apiGroups: [slipway.dev]
    resources: [synthesizers, compositions]
    verbs: [get, list, watch]
  - apiGroups: [slipway.dev]
    resources: [synthesizers/status, compositions/status]
    verbs: [patch]
  {{- range .Values.synthesis.inputs }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [get, list, watch]
  {{- end }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "slipway.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }} }
subjects: [{{ toJson $subject }}]
{{- end }}
{{- if not (or .Values.argo.url $anyNamespace) }}
{{- range prepend .Values.argo.applicationNamespaces .Values.argo.namespace | uniq }}
---
# A refresh and a sync are patches of the Application.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "slipway.labels" $ | nindent 4 }}
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
  labels: {{- include "slipway.labels" $ | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects: [{{ toJson $subject }}]
{{- end }}
{{- end }}
