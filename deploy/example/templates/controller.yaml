apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  # The SQLite file belongs to one pod. For more replicas, set rollgate.store.postgresSecret.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: controller}
  template:
    metadata:
      labels: {app: controller}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        {{- include "rollgate.container" .Subcharts.rollgate | nindent 8 }}
      containers:
        - name: controller
          image: {{ quote .Values.image }}
          # Rename these to whatever your controller reads.
          env:
            - {name: ROLLGATE_URL, value: "http://127.0.0.1:7420"}
            - {name: ROLLGATE_TOKEN_FILE, value: /etc/rollgate/secret/token}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rollgate-token, mountPath: /etc/rollgate/secret, readOnly: true}
      volumes:
        {{- include "rollgate.volumes" .Subcharts.rollgate | nindent 8 }}
