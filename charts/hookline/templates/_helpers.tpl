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

{{- define "hookline.podMetadata" -}}
labels:
  {{- include "hookline.selector" . | nindent 2 }}
{{- $annotations := (get (first .).Values (last .)).podAnnotations | default dict | deepCopy }}
{{- if eq (last .) "nats" }}
{{- $_ := merge $annotations (include "hookline.opaqueNats" . | fromYaml) }}
{{- end }}
{{- with $annotations }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* A NATS server speaks first, so a mesh that waits to learn the protocol would wait in vain. */}}
{{- define "hookline.opaqueNats" -}}
config.linkerd.io/opaque-ports: "4222"
{{- end }}

{{/* The component's user id, or nothing where the image or OpenShift chooses it. */}}
{{- define "hookline.userId" -}}
{{- /* `helm upgrade --reuse-values` does not add a newer chart's defaults. */}}
{{- $default := get (dict "postgres" 999 "nats" 65532) (last .) }}
{{- if not ((first .).Capabilities.APIVersions.Has "security.openshift.io/v1") }}
{{- with (get (first .).Values (last .)).userId | default $default }}{{ int64 . }}{{ end }}
{{- end }}
{{- end }}

{{/* Takes $. A server that runs is kept, as pipelines use it until their data has been moved. */}}
{{- define "hookline.hasBundledPostgres" -}}
{{- if not .Values.postgres.urlFrom }}true
{{- else if kindIs "bool" .Values.postgres.keepBundled }}{{ if .Values.postgres.keepBundled }}true{{ end }}
{{- else if lookup "apps/v1" "StatefulSet" .Release.Namespace (printf "%s-postgres" .Release.Name) }}true
{{- end }}
{{- end }}

{{/* What all pods share: the restricted Pod Security level, pull secrets and scheduling. */}}
{{- define "hookline.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with include "hookline.userId" . }}
  runAsUser: {{ . }}
  runAsGroup: {{ . }}
  fsGroup: {{ . }}
  {{- end }}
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

{{/* Takes $. */}}
{{- define "hookline.consoleUrl" -}}
{{- $host := (.Values.console.expose | default dict).host }}
{{- .Values.console.url | default (and $host (printf "https://%s" $host)) | required "the console needs console.expose.host or console.url" }}
{{- end }}
