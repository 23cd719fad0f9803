{{- if .Values.rbac.aggregate }}
{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels:
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - apiGroups: [hookline.dev]
    resources: [webhookpipelines, deadletterreplays]
    verbs: [{{ $verbs }}]
  {{- if eq $role "edit" }}
  {{- /* They can read the admin token anyway. This lets them act under their own names. */}}
  - apiGroups: [hookline.dev]
    resources: [webhookpipelines]
    verbs: [inspect, search, approve, read-payloads, repair, erase]
  - apiGroups: [hookline.dev]
    resources: [accessrequests]
    verbs: [create, get]
  {{- end }}
{{- end }}
{{- end }}
