# Generated from reberth.api.member_cluster by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: memberclusters.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: MemberCluster
    listKind: MemberClusterList
    plural: memberclusters
    singular: membercluster
    shortNames: []
    categories:
    - reberth
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: State
      type: string
      jsonPath: .status.conditions[?(@.type=="Reachable")].reason
    - name: Free
      type: string
      jsonPath: .status.freeGpus
    - name: Waiting
      type: integer
      jsonPath: .status.waitingJobs
    - name: Longest
      type: date
      jsonPath: .status.waitingSince
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        description: A cluster that waiting Jobs can be sent to, or taken from. Reberth's own is named local.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              kubeconfigSecret:
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: A Secret in Reberth's namespace, with the key kubeconfig. The member local has none.
              namespaces:
                description: The namespaces whose Jobs may be sent here, or, unless it is local, taken from here.
                  * is all.
                items:
                  maxLength: 63
                  pattern: ^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$
                  type: string
                maxItems: 1024
                type: array
                x-kubernetes-list-type: set
              allowTokens:
                default: true
                description: Whether any namespace may send its Jobs here with a token of its own. Its editors then
                  see this member's name and address. It has no effect on local.
                type: boolean
              costs:
                additionalProperties:
                  maximum: 1000000000.0
                  minimum: 0
                  type: number
                maxProperties: 64
                type: object
                description: Of one GPU for an hour, by model, in one currency for all members.
              nodeShapes:
                items:
                  properties:
                    labels:
                      additionalProperties:
                        maxLength: 63
                        type: string
                      description: Those of such a node, its model of GPU among them. A node that has them all counts
                        towards maxNodes.
                      maxProperties: 64
                      minProperties: 1
                      type: object
                    allocatable:
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        pattern: ^[0-9]{1,18}(\.[0-9]{1,9})?(m|k|[MGTP]|[KMGTP]i)?$
                      description: 'What it has for pods once its DaemonSets run, such as {cpu: 90, memory: 700Gi,
                        nvidia.com/gpu: 8}.'
                      maxProperties: 32
                      minProperties: 1
                      type: object
                    taints:
                      items:
                        properties:
                          key:
                            maxLength: 317
                            minLength: 1
                            type: string
                          value:
                            maxLength: 63
                            type: string
                          effect:
                            default: NoSchedule
                            enum:
                            - NoSchedule
                            - PreferNoSchedule
                            - NoExecute
                            type: string
                        required:
                        - key
                        type: object
                      maxItems: 16
                      type: array
                      description: Those that it keeps once it is Ready.
                    maxNodes:
                      description: How many of them the autoscaler may have in all.
                      maximum: 5000
                      minimum: 0
                      type: integer
                  required:
                  - labels
                  - allocatable
                  - maxNodes
                  type: object
                maxItems: 32
                type: array
                description: The nodes that its autoscaler adds for pods that wait.
              context:
                properties:
                  namespace:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    description: 'Where every clone goes. Unset: to the namespace of its original''s name.'
                  storageClass:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: For the clone's generic ephemeral volumes.
                  nodeSelector:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    maxProperties: 64
                    type: object
                    description: Laid over the pods' own. An empty value takes that key out.
                  tolerations:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          default: Equal
                          enum:
                          - Equal
                          - Exists
                          type: string
                        value:
                          maxLength: 63
                          type: string
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          type: string
                      required:
                      - key
                      type: object
                    maxItems: 16
                    type: array
                    description: Added to the pods' own.
                  imageRegistry:
                    maxLength: 253
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9._:/]*$
                    type: string
                    description: Takes the place of each image's registry. It may end in a path, such as mirror.example.com/team.
                  schedulerName:
                    maxLength: 253
                    minLength: 1
                    type: string
                    description: 'For the pods. Unset: their own, or the default scheduler in place of reberth.'
                type: object
                description: What is changed in a Job that is sent here.
            type: object
          status:
            properties:
              conditions:
                items:
                  properties:
                    type:
                      type: string
                    status:
                      enum:
                      - 'True'
                      - 'False'
                      - Unknown
                      type: string
                    reason:
                      type: string
                    message:
                      default: ''
                      type: string
                    observedGeneration:
                      type: integer
                    lastTransitionTime:
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              freeGpus:
                additionalProperties:
                  type: integer
                type: object
                description: By model, on nodes that take pods. Nodes with no model's label count as unknown.
              waitingJobs:
                type: integer
                description: GPU Jobs of which no pod has a node.
              waitingSince:
                format: date-time
                type: string
                description: When the one that has waited longest began to.
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: every member but local needs kubeconfigSecret, and local takes none
          rule: (self.metadata.name == 'local') != has(self.spec.kubeconfigSecret)
