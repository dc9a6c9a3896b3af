# Generated from reberth.api.job_transfer by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: transferreviews.reberth.dev
  labels:
    app.kubernetes.io/name: reberth
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  group: reberth.dev
  scope: Namespaced
  names:
    kind: TransferReview
    listKind: TransferReviewList
    plural: transferreviews
    singular: transferreview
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
    - name: Best
      type: string
      jsonPath: .status.choices[?(@.wouldStart==true)].cluster
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Message
      type: string
      jsonPath: .status.message
    schema:
      openAPIV3Schema:
        description: Asks which clusters a namespace can use, and where a Job would start. It is deleted after 5
          minutes.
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
                maxLength: 253
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
                description: 'A waiting Job in the namespace of the same name as this resource''s. Unset: only list
                  the clusters.'
              fromCluster:
                default: local
                description: The MemberCluster in which it waits.
                maxLength: 253
                minLength: 1
                type: string
            type: object
            x-kubernetes-validations:
            - message: the spec cannot change; create another
              rule: self == oldSelf
          status:
            properties:
              answeredAt:
                format: date-time
                type: string
                description: The answer is written once, and holds for that moment.
              reason:
                type: string
                description: 'Set if the Job may not be sent to any cluster: the reason that a JobTransfer would
                  give.'
              message:
                type: string
              choices:
                description: The other members that are open to the namespace or accept tokens, best first.
                items:
                  properties:
                    cluster:
                      description: The MemberCluster.
                      type: string
                    open:
                      default: false
                      description: Whether it lists the namespace, or the namespace has its own token for it.
                      type: boolean
                    acceptsTokens:
                      default: false
                      description: Whether the namespace's editors may add a token for it.
                      type: boolean
                    ownToken:
                      default: false
                      description: Whether they have, so that Jobs are created there with that token's rights.
                      type: boolean
                    server:
                      type: string
                      description: The address in its admin's kubeconfig. Unset for local, and while that kubeconfig
                        cannot be used.
                    certificateAuthority:
                      type: string
                      description: That kubeconfig's, in PEM, for reading logs with the token. Set only with ownToken.
                    tlsServerName:
                      type: string
                      description: The same for the name on the server's certificate.
                    state:
                      description: The reason of its condition Reachable.
                      type: string
                    wouldStart:
                      type: boolean
                      description: Unset if no Job was named, or the cluster is not open.
                    reason:
                      type: string
                      description: One word for programs to match, on why the Job would not start there or the cluster
                        cannot be used.
                    message:
                      type: string
                    cost:
                      type: number
                      description: Of the Job's GPUs as placed, for an hour. Unset if a model has no cost.
                    speed:
                      type: number
                      description: By the Job's GpuProfile, on the slowest model that it would be placed on.
                    newNodes:
                      type: integer
                      description: The nodes that an autoscaler would have to add.
                  required:
                  - cluster
                  - state
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
