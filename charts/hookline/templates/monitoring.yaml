{{- $metadata := dict "name" .Release.Name "namespace" .Release.Namespace "labels" .Values.monitoring.labels }}
{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{ toJson $metadata }}
spec:
  {{- with .Values.watchNamespaces }}
  namespaceSelector: {matchNames: {{ append . $.Release.Namespace | uniq | toJson }}}
  {{- else }}
  namespaceSelector: {any: true}
  {{- end }}
  selector:
    matchLabels: {app.kubernetes.io/name: hookline}
  podMetricsEndpoints:
    - port: metrics
      # The operator's series name the pipeline that they describe.
      honorLabels: true
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_label_hookline_dev_pipeline], targetLabel: pipeline}
        - {sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: component}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{ toJson $metadata }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-dashboard
  namespace: {{ .Release.Namespace }}
  labels: {{ merge (dict "grafana_dashboard" "1") .Values.monitoring.labels | toJson }}
data:
  hookline.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
