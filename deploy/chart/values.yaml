# Build it from deploy/Dockerfile.
image: registry.example.com/rollgate:0.1.0

# A Secret whose key `token` holds the bearer token. The chart makes none, so that no cluster runs with a published one.
tokenSecret: rollgate-token

store:
  # Of the volume for the SQLite file, which belongs to one pod.
  size: 2Gi
  # Empty for the cluster's default.
  storageClass: ""
  # For several replicas: a Secret whose key `url` holds a postgres:// URL. There is then no volume.
  postgresSecret: ""

plugins:
  # The text files of the plugin folder, by name, such as rebaseline.plugin.yaml. With none, the built-in plugins decide.
  files: {}
  # Or a ConfigMap of your own as the folder. It can hold .wasm files, up to 1 MiB in all.
  configMap: ""
  # A cosign public key. With one, every plugin must be signed by it.
  key: ""
  # A Secret of the type kubernetes.io/dockerconfigjson, for a private registry.
  pullSecret: ""
  # The policies that the built-in plugin must never decide.
  require: []

# More flags of `rollgate serve`.
extraArgs: []

resources:
  requests: {cpu: 100m, memory: 128Mi}
  # Five calls of up to 128 MiB each, and the rest for requests and for compiling.
  limits: {cpu: "2", memory: 1Gi}

monitoring:
  # The labels of the pods to scrape. With any, the chart makes a PodMonitor for the Prometheus Operator.
  podLabels: {}
  # Makes a PrometheusRule of alerts.yaml. Its rules cover every Rollgate that one Prometheus scrapes, so turn it on once.
  alerts: false
  # Where your team reads docs/on-call.md. Each alert links to its entry there.
  runbook: https://rollgate.example/docs/on-call.md
  # Labels for those two objects, if your Prometheus selects by them.
  labels: {}
  # Makes a ConfigMap of dashboard.json, with the label that Grafana's own chart looks for.
  dashboard: false
