{{- if (.Values.console | default dict).enabled }}
{{- $self := list $ "console" }}
{{- $name := printf "%s-console" .Release.Name }}
{{- $console := .Values.console }}
{{- $oidc := $console.oidc | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
spec:
  replicas: {{ $console.replicas | default 2 }}
  selector:
    matchLabels:
      {{- include "hookline.selector" $self | nindent 6 }}
  template:
    metadata:
      {{- include "hookline.podMetadata" $self | nindent 6 }}
    spec:
      {{- include "hookline.pod" $self | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - {{ include "hookline.container" $self | indent 10 | trim }}
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - console-server
            - {{ include "hookline.consoleUrl" $ | printf "--url=%s" | quote }}
            - {{ required "the console needs console.oidc.issuer" $oidc.issuer | printf "--issuer=%s" | quote }}
            - {{ required "the console needs console.oidc.clientId" $oidc.clientId | printf "--client-id=%s" | quote }}
            {{- range $key, $flag := dict "usernameClaim" "username-claim" "groupsClaim" "groups-claim" "prefix" "prefix" }}
            {{- if hasKey $oidc $key }}
            - {{ printf "--%s=%s" $flag (get $oidc $key) | quote }}
            {{- end }}
            {{- end }}
            {{- range $oidc.scopes }}
            - {{ printf "--scope=%s" . | quote }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
          env:
            - name: HOOKLINE_CONSOLE_KEY
              valueFrom: {secretKeyRef: {name: {{ .Release.Name }}-credentials, key: console-key}}
            {{- $proxy := .Values.egressProxy | default dict }}
            {{- range $variable, $from := dict "HOOKLINE_OIDC_CLIENT_SECRET" $oidc.clientSecretFrom "HOOKLINE_OIDC_CA" $oidc.caFrom "HOOKLINE_EGRESS_PROXY" $proxy.urlFrom }}
            {{- if $from }}
            - {name: {{ $variable }}, valueFrom: {{ toJson $from }}}
            {{- end }}
            {{- end }}
            {{- if $proxy.url }}
            - {name: HOOKLINE_EGRESS_PROXY, value: {{ quote $proxy.url }}}
            {{- end }}
            {{- if or $proxy.url $proxy.urlFrom }}
            - {name: NO_PROXY, value: {{ join "," $proxy.noProxy | quote }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            preStop: {sleep: {seconds: 8}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
spec:
  selector:
    {{- include "hookline.selector" $self | nindent 4 }}
  ports: [{name: http, port: 80, targetPort: http}]
{{- $expose := $console.expose | default dict }}
{{- if and (or (hasKey $expose "ingress") (hasKey $expose "httpRoute")) (not $expose.host) }}
{{- fail "console.expose needs a host" }}
{{- end }}
{{- if hasKey $expose "ingress" }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
  {{- with $expose.ingress.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  {{- with $expose.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $expose.ingress.tlsSecretName }}
  tls: [{hosts: [{{ quote $expose.host }}], secretName: {{ quote . }}}]
  {{- end }}
  rules:
    - host: {{ quote $expose.host }}
      http:
        paths: [{path: /, pathType: Prefix, backend: {service: {name: {{ $name }}, port: {number: 80}}}}]
{{- end }}
{{- with $expose.httpRoute }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
spec:
  parentRefs: {{ toJson .parentRefs }}
  hostnames: [{{ quote $expose.host }}]
  rules: [{backendRefs: [{name: {{ $name }}, port: 80}]}]
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
{{- $own := dict "name" (printf "%s-sessions" $name) "namespace" .Release.Namespace }}
{{- include "hookline.grant" (list $ "Role" $own "console" (include "hookline.sessionRules" $)) }}
{{- range .Values.watchNamespaces }}
{{- include "hookline.grant" (list $ "Role" (dict "name" $name "namespace" .) "console" (include "hookline.consoleRules" $)) }}
{{- else }}
{{- include "hookline.grant" (list $ "ClusterRole" (dict "name" $name) "console" (include "hookline.consoleRules" $)) }}
{{- end }}
{{- end }}

{{- define "hookline.consoleRules" -}}
rules:
  - apiGroups: [hookline.dev]
    resources: [webhookpipelines]
    verbs: [list]
  - apiGroups: [authorization.k8s.io]
    resources: [localsubjectaccessreviews]
    verbs: [create]
{{- end }}

{{- define "hookline.sessionRules" -}}
rules:
  - apiGroups: [hookline.dev]
    resources: [consolesessions]
    verbs: [get, list, create, delete]
{{- end }}
