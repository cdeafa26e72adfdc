apiVersion: v2
name: rollgate
description: Rollgate as a sidecar of your controller, with its alerts and its dashboard
version: 0.1.0
appVersion: 0.1.0
# An init container that keeps running is on by default from here.
kubeVersion: ">=1.29.0-0"
