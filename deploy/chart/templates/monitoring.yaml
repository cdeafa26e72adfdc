{{- with .Values.monitoring }}
{{- if .podLabels }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "rollgate.name" $ }}
  labels: {{ toJson .labels }}
spec:
  selector:
    matchLabels: {{ toJson .podLabels }}
  podMetricsEndpoints:
    - port: rollgate
      authorization:
        credentials: {name: {{ quote $.Values.tokenSecret }}, key: token}
{{- end }}
{{- if .alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "rollgate.name" $ }}
  labels: {{ toJson .labels }}
spec:
  {{- $.Files.Get "alerts.yaml" | replace "https://rollgate.example/docs/on-call.md" .runbook | nindent 2 }}
{{- end }}
{{- if .dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollgate.name" $ }}-dashboard
  labels: {grafana_dashboard: "1"}
data:
  rollgate.json: {{ $.Files.Get "dashboard.json" | toJson }}
{{- end }}
{{- end }}
