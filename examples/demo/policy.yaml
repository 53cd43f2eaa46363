# The default policy without its minimum ages, since all that the demo makes is seconds old.
version: 1
maxDeletions: 10000
rules:
  - name: rollout-runs
    kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
    history: {keepSuccessful: 0, keepFailed: 2, minAge: 0s}
  - name: orphans
    orphaned: {owners: [reference], minAge: 0s}
  - name: leftovers
    action: report
    orphaned: {owners: [removed-kind, cross-scope, flux, argocd, helm, cluster-api], minAge: 0s}
