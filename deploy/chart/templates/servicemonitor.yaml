{{- if .Values.serviceMonitor.enabled -}}
{{- if ne .Values.mode "serve" }}
{{- fail "serviceMonitor needs mode: serve. A CronJob has nothing to scrape: set pushgateway.url" }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "gleaner.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "gleaner.labels" . | nindent 6 }}
  endpoints:
    - port: metrics
      relabelings:
        # "namespace" is the reclaimed object's, and a new Pod goes on with the same series.
        - action: labeldrop
          regex: namespace|pod
        - action: replace
          targetLabel: instance
          replacement: {{ .Release.Namespace }}/{{ include "gleaner.name" . }}
{{- end }}
