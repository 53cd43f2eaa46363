{{- if and .Values.archive.enabled (not .Values.archive.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "gleaner.metadata" (dict "root" . "suffix" "-archive") }}
  annotations:
    helm.sh/resource-policy: keep
    gleaner/keep: "true"
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.archive.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.archive.size }}
{{- end }}
