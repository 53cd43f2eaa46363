# Made by scripts/manifests from deploy/chart and config/default.yaml.
apiVersion: v1
kind: Namespace
metadata:
  name: gleaner
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gleaner
  namespace: "gleaner"
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"

---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gleaner-policy
  namespace: "gleaner"
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
data:
  policy.yaml: |
    # The policy in force when neither --policy nor --preset is given.
    version: 1

    # Cascades count. A larger plan is refused whole.
    maxDeletions: 10000

    rules:
      # Once a Rollout is Healthy, its successful runs go and its two newest failures stay.
      - name: rollout-runs
        kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
        history: {keepSuccessful: 0, keepFailed: 2, minAge: 10m}

      # Every owner reference points at something that a live read shows is gone.
      - name: orphans
        orphaned: {owners: [reference], minAge: 1h}

      # These owners may be missing on purpose, or only for now, so they are just reported.
      - name: leftovers
        action: report
        orphaned: {owners: [removed-kind, cross-scope, flux, argocd, helm, cluster-api]}

---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gleaner
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
rules:
  - apiGroups: [""]
    resources: ["configmaps", "endpoints", "limitranges", "namespaces", "nodes", "persistentvolumeclaims", "persistentvolumes", "pods", "podtemplates", "replicationcontrollers", "resourcequotas", "serviceaccounts", "services"]
    verbs: [get, list]
  - apiGroups: ["addons.cluster.x-k8s.io"]
    resources: ["clusterresourcesets"]
    verbs: [get, list]
  - apiGroups: ["apiextensions.k8s.io"]
    resources: ["customresourcedefinitions"]
    verbs: [get, list]
  - apiGroups: ["apps"]
    resources: ["controllerrevisions", "daemonsets", "deployments", "replicasets", "statefulsets"]
    verbs: [get, list]
  - apiGroups: ["argoproj.io"]
    resources: ["analysisruns", "applications", "cronworkflows", "experiments", "rollouts", "workflows"]
    verbs: [get, list]
  - apiGroups: ["autoscaling"]
    resources: ["horizontalpodautoscalers"]
    verbs: [get, list]
  - apiGroups: ["batch"]
    resources: ["cronjobs", "jobs"]
    verbs: [get, list]
  - apiGroups: ["cluster.x-k8s.io"]
    resources: ["clusters"]
    verbs: [get, list]
  - apiGroups: ["discovery.k8s.io"]
    resources: ["endpointslices"]
    verbs: [get, list]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: ["gateways"]
    verbs: [get, list]
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: ["helmreleases"]
    verbs: [get, list]
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: ["kustomizations"]
    verbs: [get, list]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses", "networkpolicies"]
    verbs: [get, list]
  - apiGroups: ["policy"]
    resources: ["poddisruptionbudgets"]
    verbs: [get, list]
  - apiGroups: ["smith.atlassian.com"]
    resources: ["bundles"]
    verbs: [get, list]
  - apiGroups: ["tekton.dev"]
    resources: ["pipelineruns", "taskruns"]
    verbs: [get, list]
  - apiGroups: [""]
    resources: ["configmaps", "endpoints", "limitranges", "pods", "podtemplates", "replicationcontrollers", "resourcequotas", "serviceaccounts", "services"]
    verbs: [delete]
  - apiGroups: ["apps"]
    resources: ["controllerrevisions", "daemonsets", "deployments", "replicasets", "statefulsets"]
    verbs: [delete]
  - apiGroups: ["argoproj.io"]
    resources: ["analysisruns", "applications", "cronworkflows", "experiments", "rollouts", "workflows"]
    verbs: [delete]
  - apiGroups: ["autoscaling"]
    resources: ["horizontalpodautoscalers"]
    verbs: [delete]
  - apiGroups: ["batch"]
    resources: ["cronjobs", "jobs"]
    verbs: [delete]
  - apiGroups: ["discovery.k8s.io"]
    resources: ["endpointslices"]
    verbs: [delete]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: ["gateways"]
    verbs: [delete]
  - apiGroups: ["helm.toolkit.fluxcd.io"]
    resources: ["helmreleases"]
    verbs: [delete]
  - apiGroups: ["kustomize.toolkit.fluxcd.io"]
    resources: ["kustomizations"]
    verbs: [delete]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses", "networkpolicies"]
    verbs: [delete]
  - apiGroups: ["policy"]
    resources: ["poddisruptionbudgets"]
    verbs: [delete]
  - apiGroups: ["smith.atlassian.com"]
    resources: ["bundles"]
    verbs: [delete]
  - apiGroups: ["tekton.dev"]
    resources: ["pipelineruns", "taskruns"]
    verbs: [delete]
  - apiGroups: [""]
    resources: ["events"]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gleaner-extensions
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
# Any ClusterRole with this label adds its rules to gleaner's.
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        gleaner/aggregate-to: gleaner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gleaner
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gleaner
subjects:
  - kind: ServiceAccount
    name: gleaner
    namespace: "gleaner"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gleaner-extensions
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gleaner-extensions
subjects:
  - kind: ServiceAccount
    name: gleaner
    namespace: "gleaner"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gleaner-state
  namespace: "gleaner"
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [gleaner-state]
    verbs: [get, update]
  # RBAC cannot limit create to one name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gleaner-state
  namespace: "gleaner"
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gleaner-state
subjects:
  - kind: ServiceAccount
    name: gleaner
    namespace: "gleaner"

---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: gleaner
  namespace: "gleaner"
  labels:
    app.kubernetes.io/name: gleaner
    app.kubernetes.io/instance: "gleaner"
spec:
  schedule: "17 * * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      # The next run takes up whatever this one leaves.
      backoffLimit: 0
      # Longer than --timeout, so that gleaner stops by itself and reports.
      activeDeadlineSeconds: 2100
      template:
        metadata:
          labels:
            app.kubernetes.io/name: gleaner
            app.kubernetes.io/instance: "gleaner"
        spec:
          serviceAccountName: gleaner
          restartPolicy: Never
          enableServiceLinks: false
          # Time to finish the deletions in flight, save state and push metrics.
          terminationGracePeriodSeconds: 60
          securityContext:
            fsGroup: 65532
            fsGroupChangePolicy: OnRootMismatch
            runAsGroup: 65532
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: gleaner
              image: gleaner:0.1.0
              imagePullPolicy: IfNotPresent
              args:
                - run
                - --yes
                - --policy=/etc/gleaner/policy.yaml
                - --state-namespace=gleaner
                - --timeout=1800s
                - --log-format=json
              resources:
                limits:
                  cpu: "1"
                  memory: 512Mi
                requests:
                  cpu: 100m
                  memory: 64Mi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
                - name: policy
                  mountPath: /etc/gleaner
          volumes:
            - name: policy
              configMap:
                name: gleaner-policy
