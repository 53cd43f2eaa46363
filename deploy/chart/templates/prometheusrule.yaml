{{- if .Values.prometheusRule.enabled -}}
{{- $overdue := int .Values.alerts.overdueSeconds -}}
{{- /* These are for Prometheus to fill in, not Helm. */ -}}
{{- $value := "{{ $value }}" -}}
{{- $age := "{{ $value | humanizeDuration }}" -}}
{{- $kind := "{{ $labels.kind }}" -}}
{{- $rule := "{{ $labels.rule }}" -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "gleaner.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  groups:
    - name: gleaner
      rules:
        # On the gauge, since increase() misses a counter's first value, and so the first run.
        - alert: GleanerUnusualReclaim
          expr: |
            sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects) > {{ int .Values.alerts.reclaimedFloor }}
            unless
              sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects)
              <= {{ .Values.alerts.reclaimedFactor }} * avg_over_time(sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects)[7d:15m] offset 1h)
          labels:
            severity: warning
          annotations:
            summary: gleaner reclaimed {{ $value }} objects, far more than usual.
            runbook: docs/metrics.md#gleanerunusualreclaim

        - alert: GleanerNotReclaiming
          expr: |
            sum without (namespace, kind, rule, state) (gleaner_garbage_objects{state="backlog"}) > 0
            unless sum without (namespace, kind, rule) (gleaner_last_run_reclaimed_objects) > 0
          for: {{ $overdue }}s
          labels:
            severity: warning
          annotations:
            summary: gleaner finds {{ $value }} objects to delete, and reclaims none.
            runbook: docs/metrics.md#gleanernotreclaiming

        - alert: GleanerGraceNeverEnds
          expr: |
            sum without (namespace, kind, state) (gleaner_garbage_objects{state="waiting"}) > 0
            unless sum without (namespace, kind) (gleaner_last_run_reclaimed_objects) > 0
          for: {{ int .Values.alerts.waitingSeconds }}s
          labels:
            severity: warning
          annotations:
            summary: Rule {{ $rule }} has {{ $value }} objects waiting, and reclaims none.
            runbook: docs/metrics.md#gleanergraceneverends

        - alert: GleanerNoRecentSuccess
          expr: time() - (gleaner_last_success_timestamp_seconds > 0) > {{ $overdue }}
          labels:
            severity: warning
          annotations:
            summary: gleaner last succeeded {{ $age }} ago.
            runbook: docs/metrics.md#gleanernorecentsuccess
        {{- if not .Values.dryRun }}

        - alert: GleanerNeverSucceeded
          expr: |
            (gleaner_last_run_timestamp_seconds unless gleaner_last_success_timestamp_seconds > 0)
            or absent(gleaner_last_run_timestamp_seconds)
          for: {{ $overdue }}s
          labels:
            severity: warning
          annotations:
            summary: Prometheus knows of no successful gleaner run.
            runbook: docs/metrics.md#gleanerneversucceeded
        {{- end }}

        - alert: GleanerPlanRefused
          expr: gleaner_last_run_exit_code == 4
          labels:
            severity: warning
          annotations:
            summary: gleaner's plan is over maxDeletions, so it deletes nothing.
            runbook: docs/metrics.md#gleanerplanrefused

        - alert: GleanerPartialRuns
          expr: gleaner_last_run_problems and gleaner_last_run_exit_code == 3
          for: {{ div $overdue 2 }}s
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
          for: {{ $overdue }}s
          labels:
            severity: warning
          annotations:
            summary: Finalizers hold {{ $value }} {{ $kind }} objects of rule {{ $rule }}.
            runbook: docs/metrics.md#gleanerstuckterminating

        - alert: GleanerStrandedObjects
          expr: gleaner_stranded_objects > 0
          for: 1d
          labels:
            severity: info
          annotations:
            summary: Only a do-not-prune mark keeps {{ $value }} {{ $kind }} objects.
            runbook: docs/metrics.md#gleanerstrandedobjects
{{- end }}
