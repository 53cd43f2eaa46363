apiVersion: v1
kind: ServiceAccount
{{ include "gleaner.metadata" (dict "root" .) }}
