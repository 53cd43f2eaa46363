# History for a kind that gleaner does not know: three runs of each result for every app label.
version: 1
definitions:
  - kind: SparkApplication.sparkoperator.k8s.io
    succeeded: object.?status.?applicationState.?state.orValue('') == 'COMPLETED'
    failed: object.?status.?applicationState.?state.orValue('') == 'FAILED'
    finishedAt: timestamp(object.status.terminationTime)
rules:
  - name: spark
    kinds: [SparkApplication.sparkoperator.k8s.io]
    history: {keepSuccessful: 3, keepFailed: 3, minAge: 1d, groupBy: [app]}
