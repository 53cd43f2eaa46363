# A longer record of analysis in production than elsewhere. The first rule that selects a run decides.
# Argo Rollouts' own limits, five of each by default, still apply.
version: 1
rules:
  - name: production-runs
    kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
    namespaces: {include: [prod-*]}
    history:
      keepSuccessful: 1
      groupBy: [rollout.argoproj.io/revision]
      maxAge: 90d

  - name: other-runs
    kinds: [AnalysisRun.argoproj.io, Experiment.argoproj.io]
    history: {keepSuccessful: 0, keepFailed: 1, maxAge: 14d}
