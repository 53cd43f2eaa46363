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
