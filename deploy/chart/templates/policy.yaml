{{- with .Values.policy -}}
apiVersion: v1
kind: ConfigMap
{{ include "gleaner.metadata" (dict "root" $ "suffix" "-policy") }}
data:
  policy.yaml: |
    {{- ternary . (toYaml .) (kindIs "string" .) | toString | trim | nindent 4 }}
{{- end }}
