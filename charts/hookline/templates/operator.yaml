{{- $self := list $ "operator" }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels:
      {{- include "hookline.selector" $self | nindent 6 }}
  template:
    metadata:
      {{- include "hookline.podMetadata" $self | nindent 6 }}
    spec:
      {{- include "hookline.pod" $self | nindent 6 }}
      serviceAccountName: {{ .Release.Name }}-operator
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "hookline.selector" $self | nindent 14 }}
      containers:
        - {{ include "hookline.container" $self | indent 10 | trim }}
          image: {{ quote $image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - operator
            - --installation={{ .Release.Name }}
            - --image={{ $image }}
            - --image-pull-policy={{ .Values.image.pullPolicy }}
            - --connections-per-pipeline={{ .Values.postgres.connectionsPerPipeline }}
            - --nats-replicas={{ .Values.nats.streamReplicas }}
            {{- if not (or .Values.nats.url .Values.nats.urlFrom) }}
            - --bundled-nats
            {{- end }}
            {{- range .Values.image.pullSecrets }}
            - --image-pull-secret={{ . }}
            {{- end }}
            {{- range .Values.watchNamespaces }}
            - --watch-namespace={{ . }}
            {{- end }}
            {{- if .Values.networkPolicy.enabled }}
            {{- range .Values.networkPolicy.metricsNamespaces }}
            - --metrics-namespace={{ . }}
            {{- end }}
            {{- end }}
            {{- if (.Values.console | default dict).enabled }}
            - --console-namespace={{ .Release.Namespace }}
            - {{ include "hookline.consoleUrl" $ | printf "--console-url=%s" | quote }}
            {{- end }}
            {{- $proxy := .Values.egressProxy | default dict }}
            {{- if or $proxy.url $proxy.urlFrom }}
            {{- range $proxy.noProxy }}
            - {{ printf "--no-proxy=%s" . | quote }}
            {{- end }}
            {{- if $proxy.resolvesNames }}
            - --proxy-resolves-names
            {{- end }}
            {{- end }}
          env:
            - name: RUST_LOG
              value: {{ quote .Values.operator.logLevel }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: HOOKLINE_DATABASE_URL
              {{- with .Values.postgres.urlFrom }}
              valueFrom: {{ toJson . }}
              {{- else }}
              value: postgres://hookline:GENERATED@{{ include "hookline.host" (list $ "postgres") }}/hookline
              {{- end }}
            - name: HOOKLINE_NATS_URL
              {{- if and .Values.nats.url .Values.nats.urlFrom }}
              {{- fail "set only one of nats.url and nats.urlFrom" }}
              {{- else if .Values.nats.urlFrom }}
              valueFrom: {{ toJson .Values.nats.urlFrom }}
              {{- else if .Values.nats.url }}
              value: {{ quote .Values.nats.url }}
              {{- else if gt (int .Values.nats.streamReplicas) 1 }}
              {{- fail "the bundled NATS is one server: nats.streamReplicas above 1 needs nats.url" }}
              {{- else }}
              value: nats://{{ include "hookline.host" (list $ "nats") }}:4222
              {{- end }}
            {{- if and $proxy.url $proxy.urlFrom }}
            {{- fail "set only one of egressProxy.url and egressProxy.urlFrom" }}
            {{- else if $proxy.url }}
            - {name: HOOKLINE_EGRESS_PROXY, value: {{ quote $proxy.url }}}
            {{- else if $proxy.urlFrom }}
            - {name: HOOKLINE_EGRESS_PROXY, valueFrom: {{ toJson $proxy.urlFrom }}}
            {{- end }}
            {{- if .Values.postgres.caFrom }}
            - {name: PGSSLROOTCERT, value: /etc/postgres-ca/ca.pem}
            {{- end }}
            {{- range $name, $from := dict "HOOKLINE_NATS_CA" .Values.nats.caFrom "HOOKLINE_NATS_CREDENTIALS" .Values.nats.credentialsFrom }}
            {{- if $from }}
            - name: {{ $name }}
              valueFrom: {{ toJson $from }}
            {{- end }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9090}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
      {{- /* A file, since a bundle of certificates can be larger than a variable may be. */}}
      {{- with .Values.postgres.caFrom.secretKeyRef }}
          volumeMounts:
            - {name: postgres-ca, mountPath: /etc/postgres-ca, readOnly: true}
      volumes:
        - name: postgres-ca
          secret:
            secretName: {{ quote .name }}
            items: [{key: {{ quote .key }}, path: ca.pem}]
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "hookline.metadata" $self | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "hookline.selector" $self | nindent 6 }}
