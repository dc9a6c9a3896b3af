# Generated from reberth.api.job_transfer by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobtransfers.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Namespaced
  names:
    kind: JobTransfer
    listKind: JobTransferList
    plural: jobtransfers
    singular: jobtransfer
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
    - name: Job
      type: string
      jsonPath: .spec.job
    - name: To
      type: string
      jsonPath: .spec.toCluster
    - name: Phase
      type: string
      jsonPath: .status.phase
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Sends a waiting Job to another cluster, and follows it there.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              job:
                description: A waiting Job in the namespace of the same name as this resource's.
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              toCluster:
                description: The MemberCluster to run it in.
                maxLength: 253
                minLength: 1
                type: string
              fromCluster:
                default: local
                description: The MemberCluster in which it waits.
                maxLength: 253
                minLength: 1
                type: string
              mode:
                enum:
                - StopOriginal
                - Compete
                type: string
                default: StopOriginal
                description: StopOriginal suspends the Job first. Under Compete it goes on waiting until one of
                  the two starts.
              startTimeout:
                default: 10m
                description: A clone that has not started this long after the transfer began is withdrawn.
                maxLength: 24
                pattern: ^([0-9]{1,6}(h|m|s))+$
                type: string
            required:
            - job
            - toCluster
            type: object
            x-kubernetes-validations:
            - message: the spec cannot change; create another
              rule: self == oldSelf
            - message: toCluster must be another cluster than the Job's own
              rule: self.toCluster != self.fromCluster
            - message: startTimeout must be above zero
              rule: duration(self.startTimeout) > duration('0s')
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
              phase:
                enum:
                - Pending
                - Preparing
                - Starting
                - Withdrawing
                - Running
                - Succeeded
                - Failed
                - Refused
                - Returned
                type: string
                description: From Running on, the Job is the target's, and the phase is the clone's. After Refused
                  or Returned it is where it was.
              reason:
                type: string
                description: One word for programs to match, on why it is withdrawn or has ended.
              message:
                type: string
              jobUid:
                type: string
                description: Of the original.
              sourceId:
                type: string
                description: The UID of the source's namespace kube-system, in case its member comes to name another
                  cluster.
              targetId:
                type: string
                description: The same for the target.
              ownToken:
                type: boolean
                description: True if it began with the namespace's own token. The clone is then written with no
                  other rights.
              clone:
                properties:
                  namespace:
                    type: string
                  name:
                    type: string
                  uid:
                    type: string
                    description: Unset until it is known to exist.
                  active:
                    default: 0
                    description: Its pods that are pending or running.
                    type: integer
                  ready:
                    default: 0
                    type: integer
                  succeeded:
                    default: 0
                    type: integer
                  failed:
                    default: 0
                    type: integer
                required:
                - namespace
                - name
                type: object
                description: The Job in the target, as last seen.
              beganAt:
                format: date-time
                type: string
                description: When the checks had passed.
              startedAt:
                format: date-time
                type: string
                description: When the clone was seen to run.
              finishedAt:
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
