# The roles for people. Bind them in a pipeline's namespace: see docs/access.md.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hookline-viewer}
rules:
  - {apiGroups: [hookline.dev], resources: [webhookpipelines], verbs: [inspect]}
  - {apiGroups: [hookline.dev], resources: [accessrequests], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hookline-support}
rules:
  - {apiGroups: [hookline.dev], resources: [webhookpipelines], verbs: [inspect, search]}
  - {apiGroups: [hookline.dev], resources: [accessrequests], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hookline-approver}
rules:
  - {apiGroups: [hookline.dev], resources: [webhookpipelines], verbs: [inspect, search, approve]}
  - {apiGroups: [hookline.dev], resources: [accessrequests], verbs: [create, get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hookline-responder}
rules:
  - {apiGroups: [hookline.dev], resources: [webhookpipelines], verbs: [inspect, search, read-payloads, repair]}
  - {apiGroups: [hookline.dev], resources: [accessrequests], verbs: [create, get]}
  - {apiGroups: [hookline.dev], resources: [deadletterreplays], verbs: [get, list, watch, create, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: hookline-admin}
rules:
  - {apiGroups: [hookline.dev], resources: [webhookpipelines], verbs: [inspect, search, approve, read-payloads, repair, erase]}
  - {apiGroups: [hookline.dev], resources: [accessrequests], verbs: [create, get]}
  - {apiGroups: [hookline.dev], resources: [deadletterreplays], verbs: [get, list, watch, create, patch, delete]}
