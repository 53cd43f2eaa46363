{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "gleaner.metadata" (dict "root" . "suffix" "-dashboard" "labels" .Values.dashboard.labels) }}
data:
  gleaner.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
