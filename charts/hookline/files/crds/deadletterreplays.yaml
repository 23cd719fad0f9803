apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deadletterreplays.hookline.dev
spec:
  group: hookline.dev
  names:
    categories:
    - hookline
    kind: DeadLetterReplay
    plural: deadletterreplays
    shortNames:
    - dlr
    singular: deadletterreplay
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pipelineRef.name
      name: Pipeline
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.matched
      name: Matched
      type: integer
    - jsonPath: .status.succeeded
      name: Succeeded
      type: integer
    - jsonPath: .status.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sends a selection of a pipeline's dead letters or other stored events again.
        properties:
          spec:
            description: What to send again, and how carefully. Only `suspend` can be changed.
            properties:
              canaryCount:
                default: 1
                description: So many entries go first. If one of them fails, the rest stay untouched.
                maximum: 10000.0
                minimum: 0.0
                type: integer
              dryRun:
                default: false
                description: Reports in `status.totals` what the replay would do, and sends nothing.
                type: boolean
              maxFailurePercent:
                default: 10
                description: The replay halts when more than this share of its entries fails.
                maximum: 100.0
                minimum: 0.0
                type: integer
              newIdempotencyKey:
                default: false
                description: Uses new idempotency keys, so that a target that deduplicates takes a correction. The targets must be named.
                type: boolean
              pipelineRef:
                description: The pipeline, in the same namespace.
                properties:
                  name:
                    description: The name of the WebhookPipeline.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              rateLimit:
                description: Paces the replay. The target's own limits apply as well.
                nullable: true
                properties:
                  per:
                    default: 1s
                    description: The length of the period.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    type: string
                  requests:
                    description: How many requests may start in each period.
                    maximum: 1000000.0
                    minimum: 1.0
                    type: integer
                required:
                - requests
                type: object
              selector:
                default:
                  state: DeadLettered
                description: What to replay. The selection is fixed when the replay starts.
                properties:
                  accounts:
                    description: Their shops or accounts.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  asOf:
                    description: Leaves out what reached its state after this time, such as that of a preview.
                    format: date-time
                    maxLength: 64
                    nullable: true
                    type: string
                  errorContains:
                    description: Text that their last error contains.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  find:
                    description: An order number, id, email address or other lookup that their events have.
                    maxLength: 512
                    minLength: 1
                    nullable: true
                    type: string
                  ids:
                    description: The ids of dead letters or events.
                    items:
                      maxLength: 128
                      minLength: 1
                      type: string
                    maxItems: 1000
                    type: array
                  since:
                    description: Matches what was alive, from its receipt to its last attempt, at or after this time.
                    format: date-time
                    maxLength: 64
                    nullable: true
                    type: string
                  sources:
                    description: Their sources.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                  state:
                    default: DeadLettered
                    description: The state that entries must be in.
                    enum:
                    - DeadLettered
                    - Delivered
                    - Skipped
                    - Unrouted
                    - Conflict
                    type: string
                  targets:
                    description: Their targets.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 64
                    type: array
                  topics:
                    description: Their topics, where `*` stands for any text.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                  until:
                    description: Matches what was alive before this time.
                    format: date-time
                    maxLength: 64
                    nullable: true
                    type: string
                  where:
                    description: 'CEL: a condition on their events. If it fails on any of them, the replay fails and sends nothing.'
                    maxLength: 2000
                    minLength: 1
                    nullable: true
                    type: string
                type: object
              suspend:
                default: false
                description: Pauses the replay.
                type: boolean
              toTarget:
                description: Sends every entry to this target instead of its own.
                maxLength: 63
                nullable: true
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
            required:
            - pipelineRef
            type: object
            x-kubernetes-validations:
            - message: only suspend can be changed; create another replay
              rule: '(has(self.pipelineRef) ? has(oldSelf.pipelineRef) && self.pipelineRef == oldSelf.pipelineRef : !has(oldSelf.pipelineRef)) && (has(self.selector) ? has(oldSelf.selector) && self.selector == oldSelf.selector : !has(oldSelf.selector)) && (has(self.dryRun) ? has(oldSelf.dryRun) && self.dryRun == oldSelf.dryRun : !has(oldSelf.dryRun)) && (has(self.canaryCount) ? has(oldSelf.canaryCount) && self.canaryCount == oldSelf.canaryCount : !has(oldSelf.canaryCount)) && (has(self.maxFailurePercent) ? has(oldSelf.maxFailurePercent) && self.maxFailurePercent == oldSelf.maxFailurePercent : !has(oldSelf.maxFailurePercent)) && (has(self.rateLimit) ? has(oldSelf.rateLimit) && self.rateLimit == oldSelf.rateLimit : !has(oldSelf.rateLimit)) && (has(self.toTarget) ? has(oldSelf.toTarget) && self.toTarget == oldSelf.toTarget : !has(oldSelf.toTarget)) && (has(self.newIdempotencyKey) ? has(oldSelf.newIdempotencyKey) && self.newIdempotencyKey == oldSelf.newIdempotencyKey : !has(oldSelf.newIdempotencyKey))'
          status:
            default:
              observedGeneration: -1
            description: How far the replay has come.
            nullable: true
            properties:
              conditions:
                description: It ends with `Complete` or `Failed`, for `kubectl wait`.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failed:
                default: 0
                description: Those that failed again.
                format: int64
                type: integer
              finishedAt:
                description: When the replay completed or failed.
                format: date-time
                nullable: true
                type: string
              matched:
                default: 0
                description: The entries selected.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: The generation that this status describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              phase:
                default: Pending
                description: Where the replay stands.
                enum:
                - Pending
                - Canary
                - Running
                - Complete
                - Failed
                type: string
              sample:
                description: A few entries of the selection.
                items:
                  properties:
                    eventId:
                      description: The event's id.
                      type: string
                    receivedAt:
                      description: When it arrived.
                      format: date-time
                      nullable: true
                      type: string
                    target:
                      description: The target it goes to.
                      nullable: true
                      type: string
                    topic:
                      description: Its topic.
                      type: string
                  required:
                  - eventId
                  - topic
                  type: object
                type: array
              skipped:
                default: 0
                description: Those that a rule skipped, or that needed no sending.
                format: int64
                type: integer
              startedAt:
                description: When the selection was fixed.
                format: date-time
                nullable: true
                type: string
              succeeded:
                default: 0
                description: Those that were delivered.
                format: int64
                type: integer
              totals:
                description: What a dry run found for each target.
                items:
                  properties:
                    budget:
                      description: What the replay would take from the target's budget.
                      nullable: true
                      properties:
                        cost:
                          description: The cost of the entries that would be sent or held.
                          type: string
                        fits:
                          description: Whether the cost fits now. Otherwise some entries would wait.
                          type: boolean
                        limit:
                          description: The budget's limit.
                          type: string
                        spent:
                          description: What has been spent within the budget's window.
                          type: string
                      required:
                      - cost
                      - fits
                      - limit
                      - spent
                      type: object
                    failing:
                      description: Those that would be dead letters without a call.
                      format: int64
                      type: integer
                    held:
                      description: Those that would wait for approval.
                      format: int64
                      type: integer
                    leftOut:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: What the selector matches but the replay does not take, by reason.
                      type: object
                    matched:
                      description: The entries for it.
                      format: int64
                      type: integer
                    outOfOrder:
                      description: Those sent that would follow a later event of their entity.
                      format: int64
                      type: integer
                    restored:
                      default: 0
                      description: The later updates and deletions that would be sent again after those. They are no part of `matched`.
                      format: int64
                      type: integer
                    sent:
                      description: Those that would be sent.
                      format: int64
                      type: integer
                    skipped:
                      additionalProperties:
                        format: int64
                        type: integer
                      description: Those that would be skipped, by reason.
                      type: object
                    target:
                      description: The target.
                      type: string
                    unexamined:
                      description: Those beyond the number that a dry run runs the rules on.
                      format: int64
                      type: integer
                  required:
                  - failing
                  - held
                  - matched
                  - outOfOrder
                  - sent
                  - target
                  - unexamined
                  type: object
                type: array
            type: object
        required:
        - spec
        title: DeadLetterReplay
        type: object
    served: true
    storage: true
    subresources:
      status: {}
