{{/* Each of these takes (list $ COMPONENT). */}}

{{- define "hookline.selector" -}}
app.kubernetes.io/name: hookline
app.kubernetes.io/instance: {{ (first .).Release.Name }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "hookline.metadata" -}}
name: {{ (first .).Release.Name }}-{{ last . }}
namespace: {{ (first .).Release.Namespace }}
labels:
  {{- include "hookline.selector" . | nindent 2 }}
{{- end }}

{{- define "hookline.host" -}}
{{ (first .).Release.Name }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{/* What all pods share: the restricted Pod Security level, pull secrets and scheduling. */}}
{{- define "hookline.pod" -}}
{{- $user := eq (last .) "postgres" | ternary 999 65532 -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with (get (first .).Values (last .)).scheduling }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "hookline.container" -}}
name: {{ last . }}
resources: {{ toJson (get (first .).Values (last .)).resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "hookline.claim" -}}
{{- $storage := (get (first .).Values (last .)).storage -}}
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ quote $storage.size }}}}
  {{- with $storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
