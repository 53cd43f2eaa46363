{{- if eq .Values.mode "serve" -}}
apiVersion: apps/v1
kind: Deployment
{{ include "gleaner.metadata" (dict "root" .) }}
spec:
  replicas: 1
  # One at a time: the archive's volume mounts on one node.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      {{- include "gleaner.labels" . | nindent 6 }}
  template:
    {{- include "gleaner.pod" . | nindent 4 }}
---
apiVersion: v1
kind: Service
{{ include "gleaner.metadata" (dict "root" .) }}
spec:
  selector:
    {{- include "gleaner.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 9090
      targetPort: metrics
{{- end }}
