apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderollouts.example.com
spec:
  group: example.com
  scope: Cluster
  names: {kind: NodeRollout, plural: noderollouts, singular: noderollout}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Reason, type: string, jsonPath: .status.reason}
        - {name: Batches, type: integer, jsonPath: .status.memory.compartments.default.state.batches}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            metadata:
              type: object
              properties:
                # The name is part of an annotation's key.
                name: {type: string, maxLength: 63}
            spec:
              type: object
              required: [selector]
              properties:
                selector:
                  description: A label selector for the nodes, such as pool=workers.
                  type: string
                budget:
                  description: The most nodes to work on at once.
                  type: integer
                  minimum: 1
                  maximum: 1000000
                  default: 1
                maxUnavailable:
                  description: The most nodes that may be at work, failed, cordoned or not ready. Default is the budget.
                  type: integer
                  minimum: 1
                  maximum: 1000000
                failureThreshold:
                  description: Failed batches in a row that stop the rollout.
                  type: integer
                  minimum: 1
                  maximum: 1000000
                  default: 1
                departureGraceSeconds:
                  description: For how long a node that is deleted while at work keeps its place.
                  type: integer
                  minimum: 0
                  maximum: 86400
                  default: 600
                generation:
                  description: Raise it to start afresh, which clears a stop.
                  type: integer
                  minimum: 1
                  default: 1
                  x-kubernetes-validations: [{rule: self >= oldSelf, message: it can only rise}]
                custom:
                  description: Settings for a plugin of your own.
                  type: object
                  additionalProperties: {type: string}
            status:
              type: object
              required: [reason, message, memory]
              properties:
                reason: {type: string}
                message: {type: string}
                memory:
                  description: What Rollgate remembers between calls.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  # Otherwise managedFields would list every node a second time.
                  x-kubernetes-map-type: atomic
