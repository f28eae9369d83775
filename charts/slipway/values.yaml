image:
  # Required. No image is published: build the Dockerfile and push it to your registry.
  repository: ''
  # Default: the chart's appVersion.
  tag: ''
  pullPolicy: IfNotPresent
  pullSecrets: []

# More than one needs PostgreSQL: SLIPWAY_DATABASE_URL among secret.keys.
replicas: 1

temporal:
  # Required: host:port of Temporal's frontend.
  address: ''
  namespace: default

git:
  # URL prefixes of the repositories that slipway may use.
  urls: []
  username: ''

argo:
  namespace: argocd
  # The other namespaces whose Applications slipway may refresh and sync. ['*'] is all of them.
  applicationNamespaces: []
  # Reach Argo CD through its REST API, with ARGO_TOKEN among secret.keys. Rollouts then need no rights in this cluster.
  url: ''
  # Lets slipway read pods' logs, for the annotation slipway/show-logs.
  readLogs: false

synthesis:
  enabled: false
  # Where the KRM functions are, in an image built on slipway's or in one of extraVolumes.
  functionsDir: ''
  # The kinds that Synthesizers take as inputs. slipway may read them in every namespace.
  inputs:
    - apiGroups: ['']
      resources: [configmaps]

# A Secret of yours in the release's namespace. Each key is named after its setting, and is mounted as a file.
secret:
  name: ''
  # Such as SLIPWAY_GIT_PASSWORD, SLIPWAY_GIT_SSH_KEY, SLIPWAY_GIT_KNOWN_HOSTS, SLIPWAY_DEPLOY_TOKEN, SLIPWAY_DATABASE_URL.
  keys: []

# The configuration file, as YAML: repositories, registries, pipelines, auth and so on. A change needs no restart.
config: {}
# In its place, the name of a ConfigMap of yours that has the file under the key slipway.yaml.
configMap: ''
# Names of Secrets of yours, for the file's secrets. Each key is mounted as /secrets/NAME/KEY.
configSecrets: []

# Any other setting that is not secret, such as SLIPWAY_FREEZE: Fri 16:00 - Mon 08:00
env: {}

# The volume of the SQLite ledger. With PostgreSQL there is none.
persistence:
  size: 5Gi
  storageClass: ''

serviceAccount:
  annotations: {}

service:
  type: ClusterIP
  port: 8080

resources:
  requests: { cpu: 200m, memory: 512Mi }
  # Values files of megabytes are parsed in threads, which need about half of this.
  limits: { memory: 2Gi }

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraVolumes: []
extraVolumeMounts: []
