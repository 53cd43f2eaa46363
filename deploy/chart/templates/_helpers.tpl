{{- define "gleaner.name" -}}
{{- /* A CronJob's name may have 52 characters. */ -}}
{{- ternary .Release.Name (printf "%s-gleaner" .Release.Name) (contains "gleaner" .Release.Name) | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "gleaner.labels" -}}
app.kubernetes.io/name: gleaner
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* An object's metadata. Takes root and, optionally, suffix, labels, and namespace ("" for none). */ -}}
{{- define "gleaner.metadata" -}}
metadata:
  name: {{ include "gleaner.name" .root }}{{ .suffix }}
  {{- with ternary .namespace .root.Release.Namespace (hasKey . "namespace") }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "gleaner.labels" .root | nindent 4 }}
    {{- with .labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
