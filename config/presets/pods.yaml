# Finished and evicted Pods. The Pods of a Job, Workflow or TaskRun go only with that run.
version: 1
rules:
  - name: pods
    kinds: [Pod]
    # A workload's dead Pods stay a day, for their logs. A Pod with no owner goes at maxAge.
    history: {keepSuccessful: 0, keepFailed: 0, minAge: 1d, maxAge: 7d}
