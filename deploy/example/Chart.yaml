apiVersion: v2
name: controller
description: A controller with the Rollgate sidecar
version: 1.0.0
dependencies:
  - {name: rollgate, version: 0.1.0, repository: "file://../chart"}
