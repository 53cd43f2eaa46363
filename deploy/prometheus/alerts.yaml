# Made by scripts/manifests from deploy/chart.
groups:
  - name: gleaner
    rules:
      # On the gauge, since increase() misses a counter's first value, and so the first run.
      - alert: GleanerUnusualReclaim
        expr: |
          sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects) > 500
          unless
            sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects)
            <= 5 * avg_over_time(sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects)[7d:15m] offset 1h)
        labels:
          severity: warning
        annotations:
          summary: gleaner reclaimed {{ $value }} objects, far more than usual.
          runbook: docs/metrics.md#gleanerunusualreclaim

      - alert: GleanerNotReclaiming
        expr: |
          sum without (namespace, kind, rule, state) (gleaner_garbage_objects{state="backlog"}) > 0
          unless sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects) > 0
        for: 10800s
        labels:
          severity: warning
        annotations:
          summary: gleaner finds {{ $value }} objects to delete, and reclaims none.
          runbook: docs/metrics.md#gleanernotreclaiming

      - alert: GleanerGraceNeverEnds
        expr: |
          sum without (namespace, kind, state) (gleaner_garbage_objects{state="waiting"}) > 0
          unless sum without (namespace, kind) (gleaner_last_run_reclaimed_objects) > 0
        for: 259200s
        labels:
          severity: warning
        annotations:
          summary: Rule {{ $labels.rule }} has {{ $value }} objects waiting, and reclaims none.
          runbook: docs/metrics.md#gleanergraceneverends

      - alert: GleanerNoRecentSuccess
        expr: time() - (gleaner_last_success_timestamp_seconds > 0) > 10800
        labels:
          severity: warning
        annotations:
          summary: gleaner last succeeded {{ $value | humanizeDuration }} ago.
          runbook: docs/metrics.md#gleanernorecentsuccess

      - alert: GleanerNeverSucceeded
        expr: |
          (gleaner_last_run_timestamp_seconds unless gleaner_last_success_timestamp_seconds > 0)
          or absent(gleaner_last_run_timestamp_seconds)
        for: 10800s
        labels:
          severity: warning
        annotations:
          summary: Prometheus knows of no successful gleaner run.
          runbook: docs/metrics.md#gleanerneversucceeded

      - alert: GleanerPlanRefused
        expr: gleaner_last_run_exit_code == 4
        labels:
          severity: warning
        annotations:
          summary: gleaner's plan is over maxDeletions, so it deletes nothing.
          runbook: docs/metrics.md#gleanerplanrefused

      - alert: GleanerPartialRuns
        expr: gleaner_last_run_problems and gleaner_last_run_exit_code == 3
        for: 5400s
        labels:
          severity: warning
        annotations:
          summary: gleaner's runs keep leaving work undone. The last had {{ $value }} problems.
          runbook: docs/metrics.md#gleanerpartialruns

      - alert: GleanerPolicyInvalid
        expr: gleaner_policy_valid == 0
        labels:
          severity: warning
        annotations:
          summary: gleaner's policy is invalid, so it deletes nothing.
          runbook: docs/metrics.md#gleanerpolicyinvalid

      - alert: GleanerStuckTerminating
        expr: gleaner_garbage_objects{state="terminating"} > 0
        for: 10800s
        labels:
          severity: warning
        annotations:
          summary: Finalizers hold {{ $value }} {{ $labels.kind }} objects of rule {{ $labels.rule }}.
          runbook: docs/metrics.md#gleanerstuckterminating

      - alert: GleanerStrandedObjects
        expr: gleaner_stranded_objects > 0
        for: 1d
        labels:
          severity: info
        annotations:
          summary: Only a do-not-prune mark keeps {{ $value }} {{ $labels.kind }} objects.
          runbook: docs/metrics.md#gleanerstrandedobjects
