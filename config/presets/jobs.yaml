# Finished Jobs, with their Pods. To stop them piling up, set ttlSecondsAfterFinished.
version: 1
rules:
  - name: jobs
    kinds: [Job.batch]
    # The next upgrade would make a Helm release's Job again, and so run it again.
    selector: app.kubernetes.io/managed-by!=Helm
    # A Job with a TTL has chosen its own lifetime.
    where: "!object.?spec.?ttlSecondsAfterFinished.hasValue()"
    # The counts are per CronJob. A Job with no owner goes at maxAge.
    history: {keepSuccessful: 3, keepFailed: 3, minAge: 1h, maxAge: 30d}
