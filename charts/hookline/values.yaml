# Every `*From` is `{secretKeyRef: {name, key}}`, of a Secret in the release's namespace.

# The image of the operator, the receivers and the workers.
image:
  repository: hookline
  tag: "" # The chart's appVersion if empty.
  pullPolicy: IfNotPresent
  pullSecrets: [] # Names. They must also exist in each namespace that has pipelines.

# The namespaces whose pipelines to run. Empty means all; otherwise the operator gets no cluster-wide right.
watchNamespaces: []

crds:
  # Upgraded with the chart, and kept when it is uninstalled. The roles for people come with them.
  install: true

rbac:
  aggregate: true # Adds pipelines and replays to the built-in view, edit and admin roles.

operator:
  replicas: 2
  logLevel: info
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 256Mi}
  podAnnotations: {}
  scheduling: {} # Any of nodeSelector, tolerations, affinity and priorityClassName.

# One console for all pipelines, to which people sign in by OIDC. See docs/access.md.
console:
  enabled: false
  oidc:
    issuer: ""
    clientId: ""
    clientSecretFrom: {}
    groupsClaim: groups
    usernameClaim: email
    prefix: "oidc:" # Goes before each name and group, in RBAC and in the audit log.
    scopes: [] # Besides openid. If empty: email, profile, and groups if the provider offers it.
    caFrom: {} # The PEM certificates that sign the provider's.
  # As a pipeline's: {host, ingress: {className, annotations, tlsSecretName}, httpRoute: {parentRefs}}.
  expose: {}
  url: "" # Where browsers reach it, if that is not https:// and expose.host.
  replicas: 2
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 256Mi}
  podAnnotations: {}
  scheduling: {}

postgres:
  # Your own server, in place of the bundled one. Its user needs CREATEROLE, and CREATE on the database.
  urlFrom: {}
  caFrom: {} # The PEM certificates that sign the server's.
  connectionsPerPipeline: 150
  # Whether the bundled server runs although urlFrom is set. If null, Helm keeps one that is there.
  keepBundled: null
  # The bundled server. A new major version needs a dump and restore.
  image: postgres:18
  userId: 999 # Any will do on a new volume. On OpenShift it is left out, and one is assigned.
  storage: {size: 20Gi, className: ""}
  settings:
    max_connections: "500"
    shared_buffers: 256MB
    max_wal_size: 2GB
    jit: "off"
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  podAnnotations: {}
  scheduling: {}

nats:
  # Your own servers, with JetStream, in place of the bundled one: comma-separated nats:// or tls:// URLs.
  url: ""
  urlFrom: {} # The same, for a URL that holds a password or token.
  caFrom: {}
  credentialsFrom: {} # The content of a .creds file.
  streamReplicas: 1
  # The bundled server.
  image: nats:2.12
  syncEachWrite: true # So that the spool survives a loss of power. NATS 2.9 does not start with it.
  userId: 65532 # As for Postgres.
  storage: {size: 2Gi, className: ""}
  resources:
    requests: {cpu: 20m, memory: 64Mi}
  podAnnotations: {}
  scheduling: {}

# A proxy for the pipelines' HTTPS calls.
egressProxy:
  url: "" # http://host:port
  urlFrom: {} # The same, for a URL that holds a password.
  noProxy: [.svc, .cluster.local] # Domains, addresses and ranges that are reached directly.
  # Tell the proxy names, not addresses. It must then refuse link-local and metadata addresses itself.
  resolvesNames: false

networkPolicy:
  enabled: false # Limits who can reach this chart's pods, and each pipeline's.
  metricsNamespaces: [monitoring, keda] # Those that may reach the metrics port.

monitoring:
  labels: {} # For your Prometheus Operator's selectors.
  podMonitor: false
  alerts: false # A PrometheusRule.
  dashboard: false # A ConfigMap for Grafana's sidecar.
