image: registry.example.com/your-controller:1.0.0

# ../chart/values.yaml describes all that can go here.
rollgate:
  image: registry.example.com/rollgate:0.1.0
  monitoring:
    podLabels: {app: controller}
    alerts: true
    dashboard: true
