{{- /* What your own Deployment includes. Give each of these `.Subcharts.rollgate`, as deploy/example does. */ -}}

{{- define "rollgate.name" -}}
{{ .Release.Name }}-rollgate
{{- end }}

{{- /* An entry of `initContainers`. */ -}}
{{- define "rollgate.container" -}}
- name: rollgate
  image: {{ .Values.image | quote }}
  # This makes it a sidecar: listening before the controller starts, and stopped after it.
  restartPolicy: Always
  args:
    - serve
    # The kubelet and Prometheus call the pod's address, not loopback. Any such address needs a token.
    - --listen=0.0.0.0:7420
    - --token-file=/etc/rollgate/secret/token
    - --plugins=/etc/rollgate/plugins
    # Each policy gets two calls at a time, and one stays free while two policies spin.
    - --concurrency=5
    {{- range .Values.plugins.require }}
    - {{ print "--require=" . | quote }}
    {{- end }}
    {{- range .Values.extraArgs }}
    - {{ quote . }}
    {{- end }}
  # These are variables and not flags, so that a command under `kubectl exec` has them too.
  env:
    - name: ROLLGATE_STORE
      {{- if .Values.store.postgresSecret }}
      valueFrom:
        secretKeyRef: {name: {{ quote .Values.store.postgresSecret }}, key: url}
      {{- else }}
      value: /var/lib/rollgate/rollgate.db
      {{- end }}
    {{- if .Values.plugins.key }}
    - {name: ROLLGATE_KEY, value: /etc/rollgate/key/cosign.pub}
    {{- end }}
    {{- if .Values.plugins.pullSecret }}
    - {name: DOCKER_CONFIG, value: /etc/rollgate/registry}
    {{- end }}
  ports:
    - {name: rollgate, containerPort: 7420}
  # The probes need no token. The gate may need minutes for the folder's files, so only readiness waits for them.
  startupProbe:
    httpGet: {path: /healthz, port: rollgate}
    periodSeconds: 1
    failureThreshold: 120
  readinessProbe:
    httpGet: {path: /readyz, port: rollgate}
    timeoutSeconds: 3
  livenessProbe:
    httpGet: {path: /healthz, port: rollgate}
    timeoutSeconds: 3
  resources: {{ toJson .Values.resources }}
  securityContext:
    runAsNonRoot: true
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  volumeMounts:
    - {name: rollgate-token, mountPath: /etc/rollgate/secret, readOnly: true}
    - {name: rollgate-plugins, mountPath: /etc/rollgate/plugins, readOnly: true}
    # For SQLite's temporary files.
    - {name: rollgate-scratch, mountPath: /tmp}
    {{- if not .Values.store.postgresSecret }}
    - {name: rollgate-store, mountPath: /var/lib/rollgate}
    {{- end }}
    {{- if .Values.plugins.key }}
    - {name: rollgate-key, mountPath: /etc/rollgate/key, readOnly: true}
    {{- end }}
    {{- if .Values.plugins.pullSecret }}
    - {name: rollgate-registry, mountPath: /etc/rollgate/registry, readOnly: true}
    {{- end }}
{{- end }}

{{- /* Entries of `volumes`. The pod needs an `fsGroup` to read the Secrets and write the store. */ -}}
{{- define "rollgate.volumes" -}}
- name: rollgate-token
  secret: {secretName: {{ quote .Values.tokenSecret }}, defaultMode: 288} # 0440
- name: rollgate-plugins
  configMap: {name: {{ .Values.plugins.configMap | default (print (include "rollgate.name" .) "-plugins") | quote }}}
- name: rollgate-scratch
  emptyDir: {}
{{- if not .Values.store.postgresSecret }}
- name: rollgate-store
  persistentVolumeClaim: {claimName: {{ include "rollgate.name" . }}-store}
{{- end }}
{{- if .Values.plugins.key }}
- name: rollgate-key
  configMap: {name: {{ include "rollgate.name" . }}-key}
{{- end }}
{{- if .Values.plugins.pullSecret }}
- name: rollgate-registry
  secret:
    secretName: {{ quote .Values.plugins.pullSecret }}
    defaultMode: 288
    items: [{key: .dockerconfigjson, path: config.json}]
{{- end }}
{{- end }}
