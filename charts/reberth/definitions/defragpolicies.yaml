# Generated from reberth.api.defrag_policy by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: defragpolicies.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Cluster
  names:
    kind: DefragPolicy
    listKind: DefragPolicyList
    plural: defragpolicies
    singular: defragpolicy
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
      jsonPath: .status.conditions[?(@.type=="Active")].reason
    - name: Moves/h
      type: integer
      jsonPath: .status.movesInLastHour
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Creates Defrags, one at a time, for GPU pods that have waited too long, where moves would help.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              pendingFor:
                default: 10m
                description: How long a GPU pod must have been without a node, counted from its creation.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              podSelector:
                description: Make room only for the pods that match. It has no bearing on which pods are moved.
                properties:
                  matchLabels:
                    additionalProperties:
                      maxLength: 63
                      type: string
                    maxProperties: 64
                    type: object
                  matchExpressions:
                    items:
                      properties:
                        key:
                          maxLength: 317
                          minLength: 1
                          type: string
                        operator:
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            maxLength: 63
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 32
                    type: array
                type: object
              namespaces:
                items:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
                maxItems: 256
                minItems: 1
                type: array
                description: 'Make room only for the pods of these. Unset: of any.'
                x-kubernetes-list-type: set
              window:
                properties:
                  days:
                    items:
                      description: In the order of `datetime.weekday`.
                      enum:
                      - Monday
                      - Tuesday
                      - Wednesday
                      - Thursday
                      - Friday
                      - Saturday
                      - Sunday
                      type: string
                    maxItems: 7
                    minItems: 1
                    type: array
                    description: 'The days on which it opens. Unset: every day.'
                    x-kubernetes-list-type: set
                  start:
                    description: When it opens, as HH:MM.
                    maxLength: 5
                    pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  end:
                    description: When it closes, as HH:MM. If that is not after start, it closes on the next day.
                    maxLength: 5
                    pattern: ^([01][0-9]|2[0-3]):[0-5][0-9]$
                    type: string
                  timeZone:
                    default: UTC
                    description: A name from the IANA database, such as Europe/Berlin.
                    maxLength: 64
                    pattern: ^[A-Za-z][-+A-Za-z0-9_/]*$
                    type: string
                required:
                - start
                - end
                type: object
                x-kubernetes-validations:
                - message: timeZone must be a name from the IANA database, such as Europe/Berlin
                  rule: timestamp('2000-01-01T00:00:00Z').getHours(self.timeZone) >= 0
                description: 'When a Defrag may be created. One that has been created runs to its end. Unset: at
                  any time.'
              maxMoves:
                default: 4
                description: The most pods that may be moved for one waiting pod or gang.
                maximum: 256
                minimum: 1
                type: integer
              maxMovesPerHour:
                default: 8
                description: The most pods that this policy moves in any 60 minutes.
                maximum: 256
                minimum: 1
                type: integer
              workloadRest:
                default: 6h
                description: 'The cooldown: for how long no policy moves a workload that this one has moved, or
                  made room for.'
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              gangs:
                enum:
                - Refuse
                - Restart
                type: string
                description: 'Whether running gangs that consent may be restarted to make room, as in a Defrag.
                  Each of their pods counts as a move. Unset: the chart''s drain.gangs, where Wait counts as Refuse.'
              deleteEmptyDirData:
                default: false
                description: Allow moving pods with an emptyDir on disk, whose data is lost.
                type: boolean
              timeout:
                default: 30m
                description: The timeout of each Defrag.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
              historyLimit:
                default: 10
                description: How many finished Defrags are kept. The limits do not depend on them.
                maximum: 100
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Create no more Defrags. One that has been created runs to its end.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: workloadRest must be 1m or more, or pods could be moved to and fro
              rule: duration(self.workloadRest) >= duration('1m')
            - message: timeout must be above zero
              rule: duration(self.timeout) > duration('0s')
          status:
            properties:
              conditions:
                description: 'Active: whether one of its Defrags is at work.'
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
              message:
                type: string
                description: What it is doing, or why it does nothing.
              observedGeneration:
                type: integer
                description: The latest generation of the spec that the controller has seen.
              movesInLastHour:
                default: 0
                description: What counts against maxMovesPerHour now.
                type: integer
              recent:
                description: Its last Defrag, and each earlier one that a limit still depends on; oldest first.
                items:
                  properties:
                    name:
                      description: Of the Defrag, which may have been deleted since.
                      type: string
                    pod:
                      description: The namespace/name of the pod that it was for.
                      type: string
                    phase:
                      enum:
                      - Previewed
                      - Waiting
                      - Reserving
                      - Moving
                      - Succeeded
                      - PartiallyDrained
                      - Refused
                      - Failed
                      type: string
                      description: The last that was seen.
                    moves:
                      description: 'What counts against maxMovesPerHour: the pods that it moved, or its maxMoves
                        if that is not known.'
                      type: integer
                    workloads:
                      description: Those that it has put in cooldown, each as namespace/Kind/name.
                      items:
                        type: string
                      type: array
                    finishedAt:
                      format: date-time
                      type: string
                      description: The hour and the cooldowns are counted from here.
                  required:
                  - name
                  - pod
                  - moves
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
