# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 5m

tests:
  - name: a large first run is unusual, with no history to compare it to
    interval: 5m
    input_series:
      - {series: 'gleaner_last_run_reclaimed_objects{namespace="a",kind="Job",rule="jobs"}', values: 300x11 2x12}
      - {series: 'gleaner_last_run_reclaimed_objects{namespace="b",kind="Pod",rule="jobs"}', values: 300x11 2x12}
    alert_rule_test:
      - eval_time: 0m
        alertname: GleanerUnusualReclaim
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: gleaner reclaimed 600 objects, far more than usual.
              runbook: docs/metrics.md#gleanerunusualreclaim
      - {eval_time: 65m, alertname: GleanerUnusualReclaim, exp_alerts: []}

  - name: a run is unusual only above both the floor and five times its own cluster's average
    interval: 5m
    input_series:
      - {series: 'gleaner_last_run_reclaimed_objects{job="busy"}', values: 900x47 4000x11}
      - {series: 'gleaner_last_run_reclaimed_objects{job="quiet"}', values: 0x47 400x11}
      - {series: 'gleaner_last_run_reclaimed_objects{job="spiking"}', values: 900x47 5000x11}
    alert_rule_test:
      - {eval_time: 3h, alertname: GleanerUnusualReclaim, exp_alerts: []}
      - eval_time: 4h30m
        alertname: GleanerUnusualReclaim
        exp_alerts:
          - exp_labels: {severity: warning, job: spiking}
            exp_annotations:
              summary: gleaner reclaimed 5000 objects, far more than usual.
              runbook: docs/metrics.md#gleanerunusualreclaim

  - name: a backlog alerts only while nothing is reclaimed, and reports never do
    interval: 5m
    input_series:
      - {series: 'gleaner_garbage_objects{job="stalled",kind="Job",rule="jobs",state="backlog"}', values: 40x48}
      - {series: 'gleaner_last_run_reclaimed_objects{job="stalled",kind="Job",rule="jobs"}', values: 0x48}
      - {series: 'gleaner_garbage_objects{job="draining",kind="Job",rule="jobs",state="backlog"}', values: 40x48}
      - {series: 'gleaner_last_run_reclaimed_objects{job="draining",namespace="a",kind="Pod",rule="pods"}', values: 9x48}
      - {series: 'gleaner_garbage_objects{job="reporting",kind="Job",rule="leftovers",state="reported"}', values: 40x48}
    alert_rule_test:
      - {eval_time: 2h55m, alertname: GleanerNotReclaiming, exp_alerts: []}
      - eval_time: 3h
        alertname: GleanerNotReclaiming
        exp_alerts:
          - exp_labels: {severity: warning, job: stalled}
            exp_annotations:
              summary: gleaner finds 40 objects to delete, and reclaims none.
              runbook: docs/metrics.md#gleanernotreclaiming

  - name: a rule alerts when its objects wait three days and none goes
    interval: 5m
    input_series:
      - {series: 'gleaner_garbage_objects{kind="Secret",rule="stalled",state="waiting"}', values: 7x870}
      - {series: 'gleaner_garbage_objects{kind="Secret",rule="working",state="waiting"}', values: 7x870}
      - {series: 'gleaner_last_run_reclaimed_objects{namespace="a",kind="Secret",rule="working"}', values: 0x400 3x11 0x460}
    alert_rule_test:
      - {eval_time: 2d, alertname: GleanerGraceNeverEnds, exp_alerts: []}
      - eval_time: 3d
        alertname: GleanerGraceNeverEnds
        exp_alerts:
          - exp_labels: {severity: warning, rule: stalled}
            exp_annotations:
              summary: Rule stalled has 7 objects waiting, and reclaims none.
              runbook: docs/metrics.md#gleanergraceneverends

  - name: a success three hours old is overdue, and one that never came is told apart
    interval: 5m
    input_series:
      - {series: 'gleaner_last_run_timestamp_seconds{job="healthy"}', values: 1+300x60}
      - {series: 'gleaner_last_success_timestamp_seconds{job="healthy"}', values: 1+300x60}
      - {series: 'gleaner_last_run_timestamp_seconds{job="stopped"}', values: 600x60}
      - {series: 'gleaner_last_success_timestamp_seconds{job="stopped"}', values: 600x60}
      - {series: 'gleaner_last_run_timestamp_seconds{job="failing"}', values: 1+300x60}
    alert_rule_test:
      - {eval_time: 2h55m, alertname: GleanerNoRecentSuccess, exp_alerts: []}
      - {eval_time: 2h55m, alertname: GleanerNeverSucceeded, exp_alerts: []}
      - eval_time: 4h
        alertname: GleanerNoRecentSuccess
        exp_alerts:
          - exp_labels: {severity: warning, job: stopped}
            exp_annotations:
              summary: gleaner last succeeded 3h 50m 0s ago.
              runbook: docs/metrics.md#gleanernorecentsuccess
      - eval_time: 4h
        alertname: GleanerNeverSucceeded
        exp_alerts:
          - exp_labels: {severity: warning, job: failing}
            exp_annotations: &never
              summary: Prometheus knows of no successful gleaner run.
              runbook: docs/metrics.md#gleanerneversucceeded

  - name: no metrics at all means no success
    interval: 5m
    alert_rule_test:
      - eval_time: 3h
        alertname: GleanerNeverSucceeded
        exp_alerts:
          - {exp_labels: {severity: warning}, exp_annotations: *never}

  - name: a refusal alerts at once, and partial runs only when they repeat
    interval: 5m
    input_series:
      - {series: 'gleaner_last_run_exit_code{job="refused"}', values: 0 4x36}
      - {series: 'gleaner_last_run_exit_code{job="once"}', values: 3x11 0x24}
      - {series: 'gleaner_last_run_problems{job="once"}', values: 1x11 0x24}
      - {series: 'gleaner_last_run_exit_code{job="always"}', values: 3x36}
      - {series: 'gleaner_last_run_problems{job="always"}', values: 2x36}
    alert_rule_test:
      - {eval_time: 0m, alertname: GleanerPlanRefused, exp_alerts: []}
      - eval_time: 5m
        alertname: GleanerPlanRefused
        exp_alerts:
          - exp_labels: {severity: warning, job: refused}
            exp_annotations:
              summary: gleaner's plan is over maxDeletions, so it deletes nothing.
              runbook: docs/metrics.md#gleanerplanrefused
      - {eval_time: 55m, alertname: GleanerPartialRuns, exp_alerts: []}
      - eval_time: 90m
        alertname: GleanerPartialRuns
        exp_alerts:
          - exp_labels: {severity: warning, job: always}
            exp_annotations:
              summary: gleaner's runs keep leaving work undone. The last had 2 problems.
              runbook: docs/metrics.md#gleanerpartialruns

  - name: an invalid policy alerts until it is mended
    interval: 5m
    input_series:
      - {series: gleaner_policy_valid, values: 1 0 1}
    alert_rule_test:
      - eval_time: 5m
        alertname: GleanerPolicyInvalid
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: gleaner's policy is invalid, so it deletes nothing.
              runbook: docs/metrics.md#gleanerpolicyinvalid
      - {eval_time: 10m, alertname: GleanerPolicyInvalid, exp_alerts: []}

  - name: a finalizer that outlasts three hours alerts, and a slow teardown does not
    interval: 5m
    input_series:
      - {series: 'gleaner_garbage_objects{kind="Bucket",rule="ttl",state="terminating"}', values: 2x48}
      - {series: 'gleaner_garbage_objects{kind="Cluster",rule="ttl",state="terminating"}', values: 1x23 0x24}
    alert_rule_test:
      - {eval_time: 1h, alertname: GleanerStuckTerminating, exp_alerts: []}
      - eval_time: 3h
        alertname: GleanerStuckTerminating
        exp_alerts:
          - exp_labels: {severity: warning, kind: Bucket, rule: ttl, state: terminating}
            exp_annotations:
              summary: Finalizers hold 2 Bucket objects of rule ttl.
              runbook: docs/metrics.md#gleanerstuckterminating

  - name: objects stranded for a day alert
    interval: 5m
    input_series:
      - {series: 'gleaner_stranded_objects{kind="Bucket",rule="leftovers"}', values: 3x290}
      - {series: 'gleaner_stranded_objects{kind="",rule="orphans"}', values: 0x290}
    alert_rule_test:
      - {eval_time: 23h, alertname: GleanerStrandedObjects, exp_alerts: []}
      - eval_time: 1d
        alertname: GleanerStrandedObjects
        exp_alerts:
          - exp_labels: {severity: info, kind: Bucket, rule: leftovers}
            exp_annotations:
              summary: Only a do-not-prune mark keeps 3 Bucket objects.
              runbook: docs/metrics.md#gleanerstrandedobjects
