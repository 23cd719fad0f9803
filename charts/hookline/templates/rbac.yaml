{{- define "hookline.rules" -}}
rules:
  - apiGroups: [hookline.dev]
    resources: [webhookpipelines]
    verbs: [list, watch, patch]
  - apiGroups: [hookline.dev]
    resources: [deadletterreplays]
    verbs: [list, watch]
  - apiGroups: [hookline.dev]
    resources: [accessrequests]
    verbs: [list, watch, create, delete]
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
  - apiGroups: [hookline.dev]
    resources: [webhookpipelines/status, deadletterreplays/status, accessrequests/status]
    verbs: [patch]
  - apiGroups: [hookline.dev]
    resources: [webhookpipelines/finalizers]
    verbs: [update]
  {{- range list "/secrets, serviceaccounts, services" "apps/deployments" "policy/poddisruptionbudgets" "networking.k8s.io/ingresses, networkpolicies" "gateway.networking.k8s.io/httproutes" }}
  - apiGroups: [{{ splitList "/" . | first | quote }}]
    resources: [{{ splitList "/" . | last }}]
    verbs: [get, list, watch, create, patch, delete]
  {{- end }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments/scale]
    verbs: [patch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create]
{{- end }}

{{- /* A role and its binding. Takes (list $ KIND METADATA COMPONENT RULES). */}}
{{- define "hookline.grant" }}
{{- $release := (first .).Release }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ index . 1 }}
metadata: {{ index . 2 | toJson }}
{{ last . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ index . 1 }}Binding
metadata: {{ index . 2 | toJson }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ index . 1 }}, name: {{ (index . 2).name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $release.Name }}-{{ index . 3 }}, namespace: {{ quote $release.Namespace }}}
{{- end }}

{{- define "hookline.ownRules" -}}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Release.Name }}-operator]
    verbs: [get, patch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .Release.Name }}-credentials]
    verbs: [get, patch]
  - apiGroups: ["", coordination.k8s.io]
    resources: [secrets, leases]
    verbs: [create]
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hookline.metadata" (list $ "operator") | nindent 2 }}

{{- $own := dict "name" (printf "%s-installation" .Release.Name) "namespace" .Release.Namespace }}
{{- include "hookline.grant" (list $ "Role" $own "operator" (include "hookline.ownRules" $)) }}

{{- $name := printf "%s-operator" .Release.Name }}
{{- range .Values.watchNamespaces }}
{{- include "hookline.grant" (list $ "Role" (dict "name" $name "namespace" .) "operator" (include "hookline.rules" $)) }}
{{- else }}
{{- include "hookline.grant" (list $ "ClusterRole" (dict "name" $name) "operator" (include "hookline.rules" $)) }}
{{- end }}
