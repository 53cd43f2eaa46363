# Finished Tekton runs, with their Pods. A PipelineRun's TaskRuns go only with it.
version: 1
rules:
  - name: tekton
    kinds: [PipelineRun.tekton.dev, TaskRun.tekton.dev]
    # The counts are per pipeline or task. Any other run goes at maxAge.
    history: {keepSuccessful: 5, keepFailed: 5, minAge: 1d, maxAge: 30d}
    # A run that owns a workspace claim stays, unless you add:
    # despite: [volumes]
