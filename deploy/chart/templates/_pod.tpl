{{- /* The Pod template of both the CronJob and the Deployment. */ -}}
{{- define "gleaner.pod" -}}
{{- $serves := eq .Values.mode "serve" -}}
metadata:
  labels:
    {{- include "gleaner.labels" . | nindent 4 }}
    {{- with .Values.podLabels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
  {{- with .Values.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  serviceAccountName: {{ include "gleaner.name" . }}
  restartPolicy: {{ ternary "Always" "Never" $serves }}
  enableServiceLinks: false
  # Time to finish the deletions in flight, save state and push metrics.
  terminationGracePeriodSeconds: 60
  securityContext:
    {{- toYaml .Values.podSecurityContext | nindent 4 }}
  {{- range $key, $value := pick .Values "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
  {{- with $value }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  {{- with .Values.image.pullSecrets }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  containers:
    - name: gleaner
      image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args:
        {{- include "gleaner.args" . | trim | nindent 8 }}
      {{- with include "gleaner.env" . | trim }}
      env:
        {{- nindent 8 . }}
      {{- end }}
      {{- if $serves }}
      ports:
        - name: metrics
          containerPort: 9090
      livenessProbe:
        httpGet: {path: /healthz, port: metrics}
        timeoutSeconds: 10
      readinessProbe:
        httpGet: {path: /readyz, port: metrics}
        timeoutSeconds: 10
      {{- end }}
      resources:
        {{- toYaml .Values.resources | nindent 8 }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      terminationMessagePolicy: FallbackToLogsOnError
      {{- with include "gleaner.volumes" . | fromYamlArray }}
      volumeMounts:
        {{- range . }}
        - name: {{ .name }}
          mountPath: {{ .mountPath }}
        {{- end }}
  volumes:
    {{- range . }}
    - name: {{ .name }}
      {{- toYaml .source | nindent 6 }}
    {{- end }}
  {{- end }}
{{- end }}

{{- define "gleaner.args" -}}
{{- if eq .Values.mode "serve" }}
- serve
- {{ printf "--schedule=%s" .Values.schedule | quote }}
- --time-zone={{ .Values.timeZone }}
{{- else }}
- run
{{- end }}
- {{ ternary "--dry-run" "--yes" .Values.dryRun }}
{{- if .Values.policy }}
- --policy=/etc/gleaner/policy.yaml
{{- end }}
{{- range .Values.presets }}
- --preset={{ . }}
{{- end }}
{{- range .Values.namespaces }}
- --namespace={{ . }}
{{- end }}
- --state-namespace={{ .Release.Namespace }}
- --timeout={{ int .Values.timeoutSeconds }}s
- --log-format=json
{{- if .Values.archive.enabled }}
- --archive=/var/lib/gleaner
{{- end }}
{{- range .Values.extraArgs }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "gleaner.env" -}}
{{- with .Values.pushgateway }}
{{- if .url }}
- name: GLEANER_PUSHGATEWAY
  value: {{ quote .url }}
{{- else if .secret }}
- name: GLEANER_PUSHGATEWAY
  valueFrom:
    secretKeyRef: {name: {{ quote .secret }}, key: url}
{{- end }}
{{- if .secret }}
- name: GLEANER_PUSHGATEWAY_TOKEN
  valueFrom:
    secretKeyRef: {name: {{ quote .secret }}, key: token, optional: true}
{{- end }}
{{- if .caConfigMap }}
- name: SSL_CERT_FILE
  value: /etc/pushgateway/ca.crt
{{- end }}
{{- end }}
{{- with .Values.extraEnv }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- /* Whole directories: a file mounted by subPath would never see an edit of its ConfigMap. */ -}}
{{- define "gleaner.volumes" -}}
{{- if .Values.policy }}
- name: policy
  mountPath: /etc/gleaner
  source:
    configMap: {name: {{ include "gleaner.name" . }}-policy}
{{- end }}
{{- if .Values.archive.enabled }}
- name: archive
  mountPath: /var/lib/gleaner
  source:
    persistentVolumeClaim:
      claimName: {{ .Values.archive.existingClaim | default (printf "%s-archive" (include "gleaner.name" .)) | quote }}
{{- end }}
{{- with .Values.pushgateway.caConfigMap }}
- name: pushgateway-ca
  mountPath: /etc/pushgateway
  source:
    configMap: {name: {{ quote . }}}
{{- end }}
{{- end }}
