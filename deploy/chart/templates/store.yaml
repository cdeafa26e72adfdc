{{- if not .Values.store.postgresSecret }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "rollgate.name" . }}-store
  annotations:
    # The store holds every stop, so it outlives the release as well as the pod.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.store.size }}}
{{- end }}
