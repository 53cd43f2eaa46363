{{- if eq .Values.mode "cronjob" -}}
apiVersion: batch/v1
kind: CronJob
{{ include "gleaner.metadata" (dict "root" .) }}
spec:
  schedule: {{ quote .Values.schedule }}
  timeZone: {{ .Values.timeZone }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 600
  jobTemplate:
    spec:
      # The next run takes up whatever this one leaves.
      backoffLimit: 0
      # Longer than --timeout, so that gleaner stops by itself and reports.
      activeDeadlineSeconds: {{ add .Values.timeoutSeconds 300 }}
      template:
        {{- include "gleaner.pod" . | nindent 8 }}
{{- end }}
