{{- /* What the presets in use need, as `gleaner rbac` gave it, and the extra rules. */ -}}
{{- define "gleaner.rules" -}}
{{- $permissions := .Files.Get "files/permissions.yaml" | fromYaml -}}
{{- $presets := .Values.presets -}}
{{- if or .Values.policy (not $presets) -}}
{{- $presets = prepend $presets "default" -}}
{{- end -}}
{{- $rules := list -}}
{{- range $presets -}}
{{- $unknown := printf "no preset is named %q: choose from %s" . (keys $permissions | sortAlpha | join ", ") -}}
{{- $needs := get $permissions . | required $unknown -}}
{{- if and (regexMatch `"secrets"|"\*"` (toJson $needs)) (not $.Values.rbac.allowSecrets) -}}
{{- fail (printf "the preset %s needs to read Secrets: review `gleaner rbac --preset %s`, then set rbac.allowSecrets" . .) -}}
{{- end -}}
{{- $rules = concat $rules $needs -}}
{{- end -}}
rules:
  {{- range uniq $rules }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources | replace "," ", " }}
    verbs: [{{ join ", " .verbs }}]
  {{- end }}
  {{- with .Values.rbac.extraRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- /* A role, and its binding to the service account. Takes body, and what gleaner.metadata takes. */ -}}
{{- define "gleaner.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "gleaner.metadata" . }}
{{ .body }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "gleaner.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "gleaner.name" .root }}{{ .suffix }}
subjects:
  - kind: ServiceAccount
    name: {{ include "gleaner.name" .root }}
    namespace: {{ quote .root.Release.Namespace }}
{{- end }}

{{- define "gleaner.aggregation" -}}
# Any ClusterRole with this label adds its rules to gleaner's.
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        gleaner/aggregate-to: {{ include "gleaner.name" . }}
{{- end }}

{{- define "gleaner.volumeRules" -}}
# A PersistentVolume can name a Secret, and no Role can let it be read.
rules:
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [get, list]
{{- end }}

{{- define "gleaner.stateRules" -}}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [gleaner-state]
    verbs: [get, update]
  # RBAC cannot limit create to one name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
{{- end }}

{{- if .Values.rbac.create }}
{{- range .Values.namespaces | default (list "") }}
{{- include "gleaner.grant" (dict "root" $ "namespace" . "body" (include "gleaner.rules" $)) }}
{{- end }}
{{- if not .Values.namespaces }}
{{- include "gleaner.grant" (dict "root" . "namespace" "" "suffix" "-extensions" "body" (include "gleaner.aggregation" .)) }}
{{- else if .Values.rbac.allowSecrets }}
{{- include "gleaner.grant" (dict "root" . "namespace" "" "suffix" "-volumes" "body" (include "gleaner.volumeRules" .)) }}
{{- end }}
{{- include "gleaner.grant" (dict "root" . "namespace" .Release.Namespace "suffix" "-state" "body" (include "gleaner.stateRules" .)) }}
{{- end }}
