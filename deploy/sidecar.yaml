# A controller with the Rollgate sidecar, for Kubernetes 1.29 or later.
# Set both images, and make the token before you apply this:
#
#   openssl rand -hex 32 | kubectl create secret generic rollgate-token --from-file=token=/dev/stdin
#
# The token is not in this file, so that no cluster runs with a published one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: rollgate-plugins
# Empty, so the built-in plugins decide. A ConfigMap holds 1 MiB in all. To put a plugin in:
#
#   kubectl create configmap rollgate-plugins --from-file=canary-ramp.wasm --dry-run=client --output=yaml |
#     kubectl replace --filename=-
binaryData: {}
---
# The store holds what `apply` remembers, so it must outlive the pod.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rollgate-store
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
spec:
  # The SQLite file belongs to one pod. For more replicas, give --store a PostgreSQL URL.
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
        - name: rollgate
          image: example.com/rollgate:0.1.0 # built from deploy/Dockerfile
          # This makes it a sidecar: listening before the controller starts, and stopped after it.
          restartPolicy: Always
          args:
            - serve
            # The kubelet probes the pod's address, not loopback. Any such address needs a token.
            - --listen=0.0.0.0:7420
            - --token-file=/etc/rollgate/secret/token
            - --store=/var/lib/rollgate/rollgate.db
            - --plugins=/etc/rollgate/plugins
            # Each policy gets two calls at a time, and one stays free while two policies spin.
            - --concurrency=5
          ports:
            - {name: rollgate, containerPort: 7420}
          # These two routes need no token.
          # The gate may need minutes for the folder's files, so only readiness waits for them.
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
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            # Five calls of up to 128 MiB each, and the rest for requests and for compiling.
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /etc/rollgate/secret, readOnly: true}
            - {name: plugins, mountPath: /etc/rollgate/plugins, readOnly: true}
            - {name: store, mountPath: /var/lib/rollgate}
            - {name: scratch, mountPath: /tmp} # for SQLite's temporary files
      containers:
        - name: controller
          image: example.com/your-controller:1.0.0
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
            - {name: token, mountPath: /etc/rollgate/secret, readOnly: true}
      volumes:
        - name: token
          secret: {secretName: rollgate-token, defaultMode: 288} # 0440
        - name: plugins
          configMap: {name: rollgate-plugins}
        - name: store
          persistentVolumeClaim: {claimName: rollgate-store}
        - name: scratch
          emptyDir: {}
