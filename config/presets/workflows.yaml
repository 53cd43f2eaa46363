# Finished Argo Workflows, with their Pods. One that waits to be archived stays.
# To stop them piling up, set spec.ttlStrategy.
version: 1
rules:
  - name: workflows
    kinds: [Workflow.argoproj.io]
    # With this finalizer, deleting a Workflow also deletes its stored artifacts.
    where: "!('workflows.argoproj.io/artifact-gc' in object.metadata.?finalizers.orValue([]))"
    # The counts are per template or CronWorkflow. Any other Workflow goes at maxAge.
    history: {keepSuccessful: 5, keepFailed: 5, minAge: 1d, maxAge: 30d}
