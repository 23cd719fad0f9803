{{- if .Values.networkPolicy.enabled }}
{{- $ports := dict "operator" 9090 }}
{{- if include "hookline.hasBundledPostgres" $ }}{{ $_ := set $ports "postgres" 5432 }}{{ end }}
{{- if not (or .Values.nats.url .Values.nats.urlFrom) }}{{ $_ := set $ports "nats" 4222 }}{{ end }}
{{- if (.Values.console | default dict).enabled }}{{ $_ := set $ports "console" 9090 }}{{ end }}
{{- range $component, $port := $ports }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "hookline.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "hookline.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if eq $component "console" }}
    - ports: [{port: 8080}]
    {{- end }}
    - ports: [{port: {{ $port }}}]
      from:
        {{- if eq $port 9090 }}
        - namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson $.Values.networkPolicy.metricsNamespaces }}}
        {{- else }}
        - podSelector:
            matchLabels:
              {{- include "hookline.selector" (list $ "operator") | nindent 14 }}
        - podSelector:
            matchLabels: {app.kubernetes.io/managed-by: hookline}
          {{- with $.Values.watchNamespaces }}
          namespaceSelector:
            matchExpressions:
              - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
          {{- else }}
          namespaceSelector: {}
          {{- end }}
        {{- end }}
{{- end }}
{{- end }}
