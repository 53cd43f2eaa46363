# A made-up cluster, as `kubectl get -A -o yaml` prints one, without the fields that do not matter here.
# Try: gleaner plan --from examples/cluster.yaml
apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2025-01-13T09:02:11Z"
    name: billing
    resourceVersion: "4852445"
    uid: a6a3a450-6513-470e-a69e-0d37f2a74de4
  status:
    phase: Active
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: "2025-01-13T09:02:11Z"
    name: shop
    resourceVersion: "4816328"
    uid: 1818e811-892f-402b-923f-0824128b2f33
  status:
    phase: Active
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata:
    creationTimestamp: "2025-01-13T09:14:40Z"
    generation: 9
    name: web
    namespace: shop
    resourceVersion: "4857931"
    uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
  spec:
    replicas: 3
    strategy:
      canary: {}
  status:
    currentPodHash: 6d4f8b7c9
    observedGeneration: "9"
    phase: Healthy
    stableRS: 6d4f8b7c9
- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  metadata:
    creationTimestamp: "2025-01-13T09:14:40Z"
    generation: 4
    name: search
    namespace: shop
    resourceVersion: "4838140"
    uid: 6b0d549b-6f03-475a-9600-a35a099950d8
  spec:
    replicas: 3
    strategy:
      canary: {}
  status:
    abort: true
    currentPodHash: 7f5c9d8b6
    observedGeneration: "4"
    phase: Degraded
    stableRS: 58c7d9f64
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "3"
    creationTimestamp: "2025-03-04T10:05:00Z"
    name: search-58c7d9f64-3
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: search
      uid: 6b0d549b-6f03-475a-9600-a35a099950d8
    resourceVersion: "4819156"
    uid: 6cad4a26-8d11-4ece-9738-f7d93d9c1724
  status:
    completedAt: "2025-03-04T10:20:07Z"
    phase: Successful
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "4"
    creationTimestamp: "2025-03-18T10:05:00Z"
    name: search-7f5c9d8b6-4
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: search
      uid: 6b0d549b-6f03-475a-9600-a35a099950d8
    resourceVersion: "4817747"
    uid: f28c105d-1fb1-4c23-90c1-92cfd3ac94af
  status:
    completedAt: "2025-03-18T10:20:07Z"
    phase: Failed
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "4"
    creationTimestamp: "2025-02-11T10:05:00Z"
    name: web-5b9c7f4d8-4
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: web
      uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
    resourceVersion: "4839260"
    uid: f29d0da9-953f-48f1-a09f-76b5a170b338
  status:
    completedAt: "2025-02-11T10:20:07Z"
    phase: Failed
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      gleaner/keep: baseline for the audit
      rollout.argoproj.io/revision: "5"
    creationTimestamp: "2025-02-12T10:05:00Z"
    name: web-84d6c5b97-5
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: web
      uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
    resourceVersion: "4818108"
    uid: 0cb1e29c-658c-4a14-95e6-0af593bd04cf
  status:
    completedAt: "2025-02-12T10:20:07Z"
    phase: Successful
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "6"
    creationTimestamp: "2025-02-25T10:05:00Z"
    name: web-c9f7b6d54-6
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: web
      uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
    resourceVersion: "4838977"
    uid: 2217bead-dbc4-46cb-8e81-973e0becd7b0
  status:
    completedAt: "2025-02-25T10:20:07Z"
    phase: Error
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "7"
    creationTimestamp: "2025-03-06T10:05:00Z"
    name: web-79b8d4c6f-7
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: web
      uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
    resourceVersion: "4847959"
    uid: 1e27a1c0-8a6a-43ec-a4ed-e6a46b4cb242
  status:
    completedAt: "2025-03-06T10:20:07Z"
    phase: Failed
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "8"
    creationTimestamp: "2025-03-07T10:05:00Z"
    name: web-f6c48d7b5-8
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: web
      uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
    resourceVersion: "4884830"
    uid: ae97ba94-d0ed-482f-8f6d-05584ef8aa38
  status:
    completedAt: "2025-03-07T10:20:07Z"
    phase: Successful
- apiVersion: argoproj.io/v1alpha1
  kind: AnalysisRun
  metadata:
    annotations:
      rollout.argoproj.io/revision: "9"
    creationTimestamp: "2025-03-17T10:05:00Z"
    name: web-6d4f8b7c9-9
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Rollout
      name: web
      uid: 81e74ef5-e8e2-4d94-8ed9-04759531985d
    resourceVersion: "4833688"
    uid: a38fd547-923a-4369-94e3-bf911a61dbe2
  status:
    completedAt: "2025-03-17T10:20:07Z"
    phase: Successful
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2025-03-17T10:06:00Z"
    name: web-smoke-test
    namespace: shop
    ownerReferences:
    - apiVersion: argoproj.io/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: AnalysisRun
      name: web-6d4f8b7c9-9
      uid: a38fd547-923a-4369-94e3-bf911a61dbe2
    resourceVersion: "4834624"
    uid: b64ce422-8c38-4b29-98f1-35d25f557203
  status:
    completionTime: "2025-03-17T10:06:42Z"
    conditions:
    - lastTransitionTime: "2025-03-17T10:06:42Z"
      status: "True"
      type: Complete
    succeeded: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2025-03-17T10:06:00Z"
    name: web-smoke-test-bbdxh
    namespace: shop
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: web-smoke-test
      uid: b64ce422-8c38-4b29-98f1-35d25f557203
    resourceVersion: "4851175"
    uid: 7403e430-ec66-4787-95e7-61d17731af10
  status:
    phase: Succeeded
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    creationTimestamp: "2025-01-20T14:31:09Z"
    name: statements
    namespace: billing
    resourceVersion: "4857393"
    uid: 2e05319a-cb5c-4427-bf98-e2774cbd87ad
  spec:
    schedule: 0 4 1 * *
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2025-01-20T03:00:00Z"
    name: invoices-28955700
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1beta1
      blockOwnerDeletion: true
      controller: true
      kind: CronJob
      name: invoices
      uid: 14f4733f-3e7d-4bfb-87a2-ea20b2f14c94
    resourceVersion: "4885290"
    uid: e00902c7-7ebf-4206-8673-47214cdd2055
  status:
    completionTime: "2025-01-20T03:00:42Z"
    conditions:
    - lastTransitionTime: "2025-01-20T03:00:42Z"
      status: "True"
      type: Complete
    succeeded: 1
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2025-01-20T03:00:00Z"
    name: invoices-28955700-ghkbj
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: invoices-28955700
      uid: e00902c7-7ebf-4206-8673-47214cdd2055
    resourceVersion: "4831621"
    uid: eeeacbe2-26e8-4555-9790-f82ec1d3fcff
  status:
    phase: Succeeded
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: "2025-01-14T11:40:52Z"
    name: ledger
    namespace: billing
    resourceVersion: "4874089"
    uid: ab1031d0-f646-41f4-8a09-7c976bf46c69
  spec:
    replicas: 2
- apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    creationTimestamp: "2025-01-15T16:08:27Z"
    name: ledger-exporter
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: ledger-exporter
      uid: 92b1d3f2-8ede-4d7a-83ba-ea9e13deef86
    resourceVersion: "4851123"
    uid: 98289fcd-59a5-4a7b-b1fe-e08f57124242
kind: List
