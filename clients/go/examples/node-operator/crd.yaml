apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeupgrades.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: NodeUpgrade, plural: nodeupgrades}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: State, type: string, jsonPath: .status.state}
        - {name: Reason, type: string, jsonPath: .status.reason}
        - {name: Progress, type: integer, jsonPath: .status.progress}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [pool, version]
              properties:
                pool: {type: string, minLength: 1, description: The value of the nodes' label example.com/pool.}
                version: {type: string, minLength: 1, description: A new one starts the rollout afresh.}
                budget: {type: integer, minimum: 0, maximum: 1000000, description: Nodes that may be out of service at once. 0 means one.}
                failureThreshold: {type: integer, minimum: 1, maximum: 1000000, description: Failed batches in a row that stop the rollout.}
                retries: {type: integer, minimum: 0, description: How often a node that has failed is tried again.}
                paused: {type: boolean, description: No stage begins. Afterwards each failed node gets another try.}
                resets: {type: integer, description: Change it to clear a stop.}
            status:
              type: object
              properties:
                memory: {type: string, description: All that Rollgate remembers of the rollout.}
                observed: {type: integer, description: The highest resourceVersion of the nodes that the memory has seen.}
                version: {type: string, description: The version that the memory is about.}
                versions: {type: integer, description: How many versions there have been.}
                resets: {type: integer, description: The last spec.resets that was carried out.}
                state: {type: string, description: "working, settled, stopped or stuck."}
                reason: {type: string, description: The reason code of the last decision.}
                progress: {type: integer, description: The percentage of nodes that are finished.}
                plugin: {type: string, description: The digest of the plugin that decided.}
                oldBatch:
                  type: object
                  description: What the operator kept before it adopted Rollgate. It is read once.
                  properties:
                    nodes: {type: array, items: {type: string}}
                    scored: {type: integer, minimum: 0}
                    consecutiveFailures: {type: integer, minimum: 0}
                    stopped: {type: boolean}
