image:
  # No image is published. Build the Dockerfile, push it, and name it here.
  repository: gleaner
  # Empty means the chart's appVersion. Pin a digest as "0.1.0@sha256:...".
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# "cronjob" starts a Pod for each run. "serve" keeps one Pod up, which Prometheus can scrape.
mode: cronjob
schedule: "17 * * * *"
timeZone: Etc/UTC
# A run stops cleanly after this long. Its Job is given five minutes more.
timeoutSeconds: 1800

# A policy, as YAML or as text (--set-file policy=FILE), and presets by name.
# With neither, the default policy applies.
policy:
presets: []
# Plan and report, and delete nothing.
dryRun: false
# Work only in these namespaces, under a Role in each. Only rbac.allowSecrets then adds a ClusterRole.
namespaces: []
# More flags for `gleaner run` or `gleaner serve`, such as --limit=2000.
extraArgs: []

rbac:
  # False leaves roles and bindings to you: `gleaner rbac` prints the least ones for a policy.
  create: true
  # Some presets need Secrets or a wildcard. The chart refuses those until this is true.
  allowSecrets: false
  # Added to what the presets need. A `policy` gets the default policy's rights and these.
  extraRules: []

# Write each object to a volume before it is deleted, for `gleaner restore`.
archive:
  enabled: false
  # Empty makes a claim, which outlives the release.
  existingClaim: ""
  size: 1Gi
  storageClassName: ""

pushgateway:
  url: ""
  # A Secret with the key "token" (a bearer token), or "url" (in place of the URL above, with a password in it).
  secret: ""
  # A ConfigMap whose key "ca.crt" replaces the image's CA roots.
  caConfigMap: ""

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

alerts:
  # A run is unusual if it reclaims more than the floor, and more than factor times the week's average.
  reclaimedFloor: 500
  reclaimedFactor: 5
  # How long a fault may last. Make it about three periods of the schedule.
  overdueSeconds: 10800
  # How long a rule may have objects waiting and reclaim none. Make it more than the longest grace.
  waitingSeconds: 259200

# The Grafana dashboard, in a ConfigMap that Grafana's sidecar finds by these labels.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# docs/install.md has the measurements behind these.
resources:
  requests:
    cpu: 100m
    memory: 64Mi
  limits:
    cpu: "1"
    memory: 512Mi

# Where the platform picks the ids, as OpenShift does, set each of the three to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  # Otherwise each mount would open the archive's files to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

podLabels: {}
podAnnotations: {}
extraEnv: []
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
