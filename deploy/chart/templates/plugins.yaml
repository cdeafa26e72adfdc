{{- if and .Values.plugins.configMap .Values.plugins.files }}
{{- fail "give plugins.files or plugins.configMap, not both" }}
{{- end }}
{{- if not .Values.plugins.configMap }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollgate.name" . }}-plugins
data: {{ toJson .Values.plugins.files }}
{{- end }}
{{- if .Values.plugins.key }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "rollgate.name" . }}-key
data:
  cosign.pub: {{ toJson .Values.plugins.key }}
{{- end }}
