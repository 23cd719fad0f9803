{{- /* Templates, as Helm never upgrades a chart's crds/ folder. */}}
{{- if .Values.crds.install }}
{{- $keep := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false" }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ $.Files.Get $path | fromYaml | merge (dict "metadata" (dict "annotations" $keep)) | toYaml }}
{{- end }}
{{- range list "files/roles.yaml" "files/own-name-policy.yaml" }}
---
{{ $.Files.Get . }}
{{- end }}
{{- end }}
