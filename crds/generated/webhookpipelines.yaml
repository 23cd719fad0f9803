apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: webhookpipelines.hookline.dev
spec:
  group: hookline.dev
  names:
    categories:
    - hookline
    kind: WebhookPipeline
    plural: webhookpipelines
    shortNames:
    - whp
    singular: webhookpipeline
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.backlog
      name: Backlog
      type: integer
    - jsonPath: .status.deadLetters
      name: Dead letters
      type: integer
    - jsonPath: .status.workers
      name: Workers
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Receives webhooks, stores them, and delivers each to its targets.
        properties:
          spec:
            description: What a pipeline receives, and where it delivers it.
            properties:
              deletionPolicy:
                default: Retain
                description: Whether the stored events outlive this resource.
                enum:
                - Retain
                - Delete
                type: string
              encryption:
                description: Encrypts all that Postgres holds of payloads, responses and errors.
                nullable: true
                properties:
                  keyRefs:
                    description: Keys of at least 32 random characters. The first encrypts, and any decrypts.
                    items:
                      description: A key of a Secret in the resource's namespace.
                      properties:
                        key:
                          description: The key within the Secret. Its value loses trailing line ends.
                          maxLength: 253
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        name:
                          description: The name of the Secret.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - key
                      - name
                      type: object
                    maxItems: 8
                    minItems: 1
                    type: array
                required:
                - keyRefs
                type: object
              expose:
                description: Publishes the receiver through an Ingress or an HTTPRoute.
                nullable: true
                properties:
                  host:
                    description: The public host name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  httpRoute:
                    description: Creates a Gateway API HTTPRoute.
                    nullable: true
                    properties:
                      parentRefs:
                        description: The Gateways to attach to.
                        items:
                          properties:
                            name:
                              description: The name of the Gateway.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            namespace:
                              description: Its namespace. The pipeline's if absent.
                              maxLength: 63
                              nullable: true
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                            port:
                              description: The port of its listeners.
                              format: int32
                              maximum: 65535.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            sectionName:
                              description: The name of one of its listeners.
                              maxLength: 253
                              nullable: true
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                    required:
                    - parentRefs
                    type: object
                  ingress:
                    description: Creates an Ingress.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations for the Ingress.
                        type: object
                      className:
                        description: The IngressClass. The cluster's default if absent.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      tlsSecretName:
                        description: The Secret that holds the host's certificate.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    type: object
                required:
                - host
                type: object
                x-kubernetes-validations:
                - message: set exactly one of ingress and httpRoute
                  rule: has(self.ingress) != has(self.httpRoute)
              notify:
                description: |-
                  Where to report dead letters, holds, open breakers, spent budgets, failing signatures and
                  silent sources.
                nullable: true
                properties:
                  format:
                    default: Json
                    description: The shape of the messages.
                    enum:
                    - Json
                    - Slack
                    type: string
                  includeResponseText:
                    description: Quotes the start of a dead letter's error, which may hold a customer's name or address.
                    type: boolean
                  url:
                    description: The URL to post to.
                    maxLength: 2048
                    nullable: true
                    pattern: ^https?://
                    type: string
                  urlFrom:
                    description: The URL, from a Secret.
                    nullable: true
                    properties:
                      secretKeyRef:
                        description: A key of a Secret in the same namespace.
                        properties:
                          key:
                            description: The key within the Secret. Its value loses trailing line ends.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    required:
                    - secretKeyRef
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url and urlFrom
                  rule: has(self.url) != has(self.urlFrom)
              receiver:
                default:
                  replicas: 2
                  rollout:
                    maxSurgePercent: 100
                description: The pods that accept webhooks.
                properties:
                  podTemplate:
                    description: Metadata, scheduling and telemetry settings for the pods.
                    nullable: true
                    properties:
                      affinity:
                        description: As in a Pod.
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add.
                        type: object
                      env:
                        description: Environment variables for tracing and logs.
                        items:
                          properties:
                            name:
                              description: '`RUST_LOG`, or a name that starts with `OTEL_`.'
                              maxLength: 128
                              pattern: ^(OTEL_[A-Z0-9_]+|RUST_LOG)$
                              type: string
                            value:
                              description: Its value.
                              maxLength: 4096
                              nullable: true
                              type: string
                            valueFrom:
                              description: Its value, from a Secret.
                              nullable: true
                              properties:
                                secretKeyRef:
                                  description: A key of a Secret in the same namespace.
                                  properties:
                                    key:
                                      description: The key within the Secret. Its value loses trailing line ends.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: The name of the Secret.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - secretKeyRef
                              type: object
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of value and valueFrom
                            rule: has(self.value) != has(self.valueFrom)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add.
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: As in a Pod.
                        type: object
                      priorityClassName:
                        description: As in a Pod.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      tolerations:
                        description: As in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        type: array
                      topologySpreadConstraints:
                        description: As in a Pod.
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        type: array
                    type: object
                  replicas:
                    default: 2
                    description: The number of pods.
                    format: int32
                    maximum: 100.0
                    minimum: 1.0
                    type: integer
                  resources:
                    description: The container's requests and limits, as in a Pod.
                    nullable: true
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  rollout:
                    default:
                      maxSurgePercent: 100
                    description: The pace at which the pods are replaced.
                    properties:
                      drainSeconds:
                        description: How long a pod that is going still serves. If absent, 60 with `expose` and 8 without.
                        format: int32
                        maximum: 3600.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                      maxSurgePercent:
                        default: 100
                        description: How many new pods start at once, as a percentage of `replicas`.
                        format: int32
                        maximum: 100.0
                        minimum: 1.0
                        type: integer
                      minReadySeconds:
                        description: How long a new pod is ready before an old one goes. If absent, 30 with `expose` and 0 without.
                        format: int32
                        maximum: 300.0
                        minimum: 0.0
                        nullable: true
                        type: integer
                    type: object
                  serviceAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the Service, such as those of a cloud's load balancer.
                    type: object
                type: object
              retention:
                default:
                  audit: 365d
                  dedup: 35d
                  events: 14d
                description: How long finished work is kept.
                properties:
                  audit:
                    default: 365d
                    description: How long the audit log is kept. It is never shorter than `events`.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    type: string
                  dedup:
                    default: 35d
                    description: How long a repeated webhook is known as a duplicate.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    type: string
                  events:
                    default: 14d
                    description: How long finished events are kept, with their bodies and attempts.
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    type: string
                type: object
              sources:
                description: Where webhooks come from.
                items:
                  properties:
                    accounts:
                      description: The shops or accounts that may send. Any if absent.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 10000
                      type: array
                    api:
                      description: 'The provider''s API, for `backfill` and for targets with `payload: Current`.'
                      nullable: true
                      properties:
                        accountTokens:
                          description: Asks your app for each account's token.
                          nullable: true
                          properties:
                            accountsUrl:
                              description: Where to GET a JSON array of all accounts. If absent, they are those that have sent events.
                              maxLength: 2048
                              nullable: true
                              pattern: ^https?://
                              type: string
                            headers:
                              description: Headers for both requests.
                              items:
                                properties:
                                  name:
                                    description: The header's name. Those that Hookline sets or that frame the request are refused.
                                    maxLength: 128
                                    pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                                    type: string
                                  value:
                                    description: Its value.
                                    maxLength: 8192
                                    nullable: true
                                    type: string
                                  valueFrom:
                                    description: Its value, from a Secret.
                                    nullable: true
                                    properties:
                                      secretKeyRef:
                                        description: A key of a Secret in the same namespace.
                                        properties:
                                          key:
                                            description: The key within the Secret. Its value loses trailing line ends.
                                            maxLength: 253
                                            pattern: ^[-._a-zA-Z0-9]+$
                                            type: string
                                          name:
                                            description: The name of the Secret.
                                            maxLength: 253
                                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                            type: string
                                        required:
                                        - key
                                        - name
                                        type: object
                                    required:
                                    - secretKeyRef
                                    type: object
                                required:
                                - name
                                type: object
                                x-kubernetes-validations:
                                - message: set exactly one of value and valueFrom
                                  rule: has(self.value) != has(self.valueFrom)
                              maxItems: 16
                              type: array
                            url:
                              description: |-
                                Where to GET a token, with `{account}` in the path or query. The app answers with
                                `{"access_token": "...", "expires_in": 3600}`, or with 404 if the account has left.
                              maxLength: 2048
                              pattern: ^https?://
                              type: string
                          required:
                          - url
                          type: object
                        clientCredentials:
                          description: A Shopify app's credentials, which are exchanged for tokens.
                          nullable: true
                          properties:
                            clientId:
                              description: The client id.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                            clientIdFrom:
                              description: The client id, from a Secret.
                              nullable: true
                              properties:
                                secretKeyRef:
                                  description: A key of a Secret in the same namespace.
                                  properties:
                                    key:
                                      description: The key within the Secret. Its value loses trailing line ends.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: The name of the Secret.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - secretKeyRef
                              type: object
                            clientSecretFrom:
                              description: The client secret.
                              properties:
                                secretKeyRef:
                                  description: A key of a Secret in the same namespace.
                                  properties:
                                    key:
                                      description: The key within the Secret. Its value loses trailing line ends.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: The name of the Secret.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - secretKeyRef
                              type: object
                          required:
                          - clientSecretFrom
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of clientId and clientIdFrom
                            rule: has(self.clientId) != has(self.clientIdFrom)
                        timeZone:
                          description: The IANA time zone of Recharge times that have no offset. America/New_York if absent.
                          maxLength: 64
                          minLength: 1
                          nullable: true
                          type: string
                        tokenFrom:
                          description: An access token.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        url:
                          description: |-
                            The API's base URL, or the URL of a GitHub hook. Credentials go to this host only. For
                            Shopify, `{account}` stands for each shop's domain. The provider's usual URL if absent.
                          maxLength: 2048
                          nullable: true
                          pattern: ^https?://
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of tokenFrom, clientCredentials and accountTokens
                        rule: '(has(self.tokenFrom) ? 1 : 0) + (has(self.clientCredentials) ? 1 : 0) + (has(self.accountTokens) ? 1 : 0) == 1'
                    apiVersion:
                      description: The API version that bodies should have. Another is accepted, and flagged.
                      maxLength: 64
                      minLength: 1
                      nullable: true
                      type: string
                    backfill:
                      description: Polls the API for changes whose webhooks never arrived.
                      nullable: true
                      properties:
                        resources:
                          description: What to poll.
                          items:
                            properties:
                              fields:
                                description: A GraphQL field selection. With it Shopify is polled by GraphQL, and bodies have that shape.
                                maxLength: 8192
                                minLength: 1
                                nullable: true
                                type: string
                              name:
                                description: |-
                                  Shopify: `orders`, `products` or `customers`. Recharge: `subscriptions`, `charges`,
                                  `customers` or `orders`. Stripe: `events`. GitHub: `deliveries`.
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                                type: string
                              topic:
                                description: The one topic to recover. If absent, those that targets take.
                                maxLength: 256
                                minLength: 1
                                nullable: true
                                type: string
                            required:
                            - name
                            type: object
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-map-keys:
                          - name
                          x-kubernetes-list-type: map
                        schedule:
                          description: When to run, as five cron fields. If absent, only `hookline backfill` starts a run.
                          maxLength: 128
                          minLength: 1
                          nullable: true
                          type: string
                        timeZone:
                          default: UTC
                          description: The IANA time zone of the schedule.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - resources
                      type: object
                    custom:
                      description: The scheme of a `Custom` provider.
                      nullable: true
                      properties:
                        account:
                          description: Where the account is.
                          nullable: true
                          properties:
                            body:
                              description: A dotted path into the body, such as `data.id` or `entry.0.id`.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            header:
                              description: A header.
                              maxLength: 128
                              nullable: true
                              pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                              type: string
                            text:
                              description: |-
                                Text with `{header:NAME}`, `{body:PATH}` and `{batch:PATH}`. Of several, divided by ` | `, the
                                first counts whose values are all there.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of header, body and text
                            rule: '(has(self.header) ? 1 : 0) + (has(self.body) ? 1 : 0) + (has(self.text) ? 1 : 0) == 1'
                        accountFormat:
                          description: How accounts are spelt before they are compared. `Text` if absent.
                          enum:
                          - Text
                          - Lowercase
                          - Site
                          type: string
                        algorithm:
                          description: How a request proves its sender. `Hmac` if absent.
                          enum:
                          - Hmac
                          - PrefixedSha256
                          - Token
                          - Basic
                          - Ed25519
                          - Ecdsa
                          - Rsa
                          type: string
                        alwaysNamesAccount:
                          description: Every request names its account, so `accounts` refuses one that does not.
                          type: boolean
                        answer:
                          description: The answer to a stored event. An empty 200 if absent.
                          nullable: true
                          properties:
                            body:
                              description: The body.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                            contentType:
                              description: Its media type. Plain text if absent.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                            status:
                              description: The status, also of handshakes that are signed. 200 if absent.
                              maximum: 204.0
                              minimum: 200.0
                              nullable: true
                              type: integer
                          type: object
                        apiVersion:
                          description: Where the API version is.
                          nullable: true
                          properties:
                            body:
                              description: A dotted path into the body, such as `data.id` or `entry.0.id`.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            header:
                              description: A header.
                              maxLength: 128
                              nullable: true
                              pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                              type: string
                            text:
                              description: |-
                                Text with `{header:NAME}`, `{body:PATH}` and `{batch:PATH}`. Of several, divided by ` | `, the
                                first counts whose values are all there.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of header, body and text
                            rule: '(has(self.header) ? 1 : 0) + (has(self.body) ? 1 : 0) + (has(self.text) ? 1 : 0) == 1'
                        batch:
                          description: Where the events are, if a request can hold several.
                          nullable: true
                          properties:
                            innerLists:
                              description: Lists within an item. The item is repeated with each of their items alone.
                              items:
                                maxLength: 256
                                minLength: 1
                                type: string
                              maxItems: 4
                              type: array
                            path:
                              description: The path of the list of events, or `.` if the body is that list.
                              maxLength: 256
                              minLength: 1
                              type: string
                          required:
                          - path
                          type: object
                        body:
                          description: The path into the body that holds it instead. In a batch, each event has its own.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        certificate:
                          description: Where the public key is fetched from, if the provider names it in each request.
                          nullable: true
                          properties:
                            hosts:
                              description: A regular expression for the whole of each host that may be asked.
                              maxLength: 512
                              minLength: 1
                              type: string
                            recipient:
                              description: |-
                                Where the request says whom it is for. That must be a secret, whose final `*` stands for any
                                ending. Without it, `signedContent` must have `{secret}`.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                            url:
                              description: Where the request names the certificate, such as `{header:X-Cert-Url}`.
                              maxLength: 512
                              minLength: 1
                              type: string
                          required:
                          - hosts
                          - url
                          type: object
                        changesOnRetry:
                          description: |-
                            Paths whose values differ from one attempt to the next, such as a count of them. They are left
                            out when `NewEvent` compares bodies.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                        encoding:
                          default: Hex
                          description: How the signature is written.
                          enum:
                          - Hex
                          - Base64
                          - Base64Url
                          type: string
                        entity:
                          description: Which record an event is about.
                          nullable: true
                          properties:
                            key:
                              description: |-
                                Its kind, a slash and its id, such as `orders/{body:data.id}`. `{resource}` is the topic
                                without its last part, and `{topic:0}` its first part.
                              maxLength: 512
                              minLength: 1
                              type: string
                            version:
                              description: |-
                                A time or a number, such as `{body:updated_at}`. Give one only if each event holds the whole
                                record, since `LatestWins` skips older ones.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                          required:
                          - key
                          type: object
                        forwardHeaders:
                          description: Further headers to store and forward. A final `*` stands for any ending.
                          items:
                            maxLength: 128
                            pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                            type: string
                          maxItems: 32
                          type: array
                        handshakes:
                          description: The requests by which the provider checks a URL. They are answered, and not stored.
                          items:
                            properties:
                              equals:
                                description: What that value must be. Anything if absent.
                                maxLength: 512
                                minLength: 1
                                nullable: true
                                type: string
                              get:
                                description: It comes as a GET or HEAD, which needs no signature.
                                type: boolean
                              json:
                                additionalProperties:
                                  type: string
                                description: The answer, as a JSON object of such texts.
                                type: object
                              signedJson:
                                additionalProperties:
                                  type: string
                                description: Further members of that object, each the HMAC of its text. For signed handshakes only.
                                type: object
                              text:
                                description: The answer, as text with values of the request.
                                maxLength: 512
                                minLength: 1
                                nullable: true
                                type: string
                              token:
                                description: Where it has the source's `handshakeTokenFrom`.
                                maxLength: 512
                                minLength: 1
                                nullable: true
                                type: string
                              unsigned:
                                description: It comes as a POST without a signature.
                                type: boolean
                              visit:
                                description: A URL to request before answering, on one of `certificate.hosts`.
                                maxLength: 512
                                minLength: 1
                                nullable: true
                                type: string
                              when:
                                description: A value that it has, such as `{body:type}` or `{query:challenge}`. Required for a POST.
                                maxLength: 512
                                minLength: 1
                                nullable: true
                                type: string
                            type: object
                          maxItems: 4
                          type: array
                        hash:
                          default: Sha256
                          description: The hash inside the HMAC or the RSA signature.
                          enum:
                          - Sha1
                          - Sha256
                          - Sha512
                          type: string
                        header:
                          description: The header that holds the signature or token.
                          maxLength: 128
                          nullable: true
                          pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                          type: string
                        id:
                          description: Where the id is that stays the same on retries. If absent, duplicates are told by their bodies.
                          nullable: true
                          properties:
                            body:
                              description: A dotted path into the body, such as `data.id` or `entry.0.id`.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            header:
                              description: A header.
                              maxLength: 128
                              nullable: true
                              pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                              type: string
                            text:
                              description: |-
                                Text with `{header:NAME}`, `{body:PATH}` and `{batch:PATH}`. Of several, divided by ` | `, the
                                first counts whose values are all there.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of header, body and text
                            rule: '(has(self.header) ? 1 : 0) + (has(self.body) ? 1 : 0) + (has(self.text) ? 1 : 0) == 1'
                        keyFormat:
                          default: Text
                          description: How the secret's text becomes the key.
                          enum:
                          - Text
                          - Base64
                          - Hex
                          - Html
                          type: string
                        neverRetries:
                          description: The provider sends no event again after a failure.
                          type: boolean
                        prefix:
                          description: What precedes a signature, such as `sha256=`.
                          maxLength: 64
                          nullable: true
                          type: string
                        query:
                          description: The parameter of the URL that holds it instead.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        removeFromBody:
                          description: |-
                            Paths whose values become null once the request is verified, such as a signature that would
                            vouch for any event.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 8
                          type: array
                        retryWindow:
                          description: How long an identical body without an id is a duplicate. 72h if absent; with 0s, never.
                          maxLength: 32
                          nullable: true
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                        sameIdOtherBody:
                          description: What a request is that has a known id, but another body. `Conflict` if absent.
                          enum:
                          - Conflict
                          - Duplicate
                          - NewEvent
                          type: string
                        separator:
                          description: What divides the header, if it is a list.
                          maxLength: 8
                          minLength: 1
                          nullable: true
                          type: string
                        signedContent:
                          description: |-
                            What is signed: text with `{body}`, `{timestamp}`, `{header:NAME}`, `{body:PATH}`, `{url}`,
                            `{form}`, `{line:NAME}`, `{crc32}` and `{secret}`. The body if absent.
                          maxLength: 2048
                          nullable: true
                          type: string
                        silentRefusals:
                          description: A refusal has no body.
                          type: boolean
                        timestamp:
                          description: Where the signed time is.
                          nullable: true
                          properties:
                            body:
                              description: A path into the body.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                            format:
                              default: Seconds
                              description: How it is written.
                              enum:
                              - Seconds
                              - Milliseconds
                              - Rfc3339
                              type: string
                            header:
                              description: A header of its own.
                              maxLength: 128
                              nullable: true
                              pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                              type: string
                            prefix:
                              description: What precedes it in the signature's header, such as `ts=`.
                              maxLength: 64
                              minLength: 1
                              nullable: true
                              type: string
                            tolerance:
                              description: How far from the present it may be, either way. 5m if absent.
                              maxLength: 32
                              nullable: true
                              pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of header, prefix and body
                            rule: '(has(self.header) ? 1 : 0) + (has(self.prefix) ? 1 : 0) + (has(self.body) ? 1 : 0) == 1'
                        topic:
                          description: Where the topic is.
                          nullable: true
                          properties:
                            body:
                              description: A dotted path into the body, such as `data.id` or `entry.0.id`.
                              maxLength: 256
                              minLength: 1
                              nullable: true
                              type: string
                            header:
                              description: A header.
                              maxLength: 128
                              nullable: true
                              pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                              type: string
                            text:
                              description: |-
                                Text with `{header:NAME}`, `{body:PATH}` and `{batch:PATH}`. Of several, divided by ` | `, the
                                first counts whose values are all there.
                              maxLength: 512
                              minLength: 1
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of header, body and text
                            rule: '(has(self.header) ? 1 : 0) + (has(self.body) ? 1 : 0) + (has(self.text) ? 1 : 0) == 1'
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of header, query and body
                        rule: '(has(self.header) ? 1 : 0) + (has(self.query) ? 1 : 0) + (has(self.body) ? 1 : 0) == 1'
                    dedupKey:
                      description: |-
                        CEL: what makes two webhooks the same, within this source and one account. The provider's
                        id if absent.
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    entity:
                      description: What an event is about, for ordering and backfill. The provider's usual fields if absent.
                      nullable: true
                      properties:
                        key:
                          description: 'CEL: the entity''s key, within this source and one account.'
                          maxLength: 8192
                          minLength: 1
                          nullable: true
                          type: string
                        version:
                          description: 'CEL: its version, as a time or a number. Greater is newer.'
                          maxLength: 8192
                          minLength: 1
                          nullable: true
                          type: string
                      type: object
                    eraseOnRedact:
                      default: false
                      description: |-
                        Erases stored payloads on Shopify's `customers/redact` and `shop/redact`. The request
                        itself is still delivered.
                      type: boolean
                    expectEventsWithin:
                      description: A longer silence makes the pipeline Degraded.
                      maxLength: 32
                      nullable: true
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                      type: string
                    handshakeTokenFrom:
                      description: The token of a handshake that has its own, as Meta's verify token.
                      nullable: true
                      properties:
                        secretKeyRef:
                          description: A key of a Secret in the same namespace.
                          properties:
                            key:
                              description: The key within the Secret. Its value loses trailing line ends.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: The name of the Secret.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - secretKeyRef
                      type: object
                    lookups:
                      additionalProperties:
                        maxLength: 8192
                        minLength: 1
                        type: string
                      description: 'CEL, by name: further values that search finds an event by. Each gives a value or a list.'
                      maxProperties: 20
                      type: object
                    maxBodySize:
                      default: 25Mi
                      description: The largest body accepted, up to 32Mi.
                      nullable: true
                      x-kubernetes-int-or-string: true
                    name:
                      description: Names the source in targets, status, metrics and logs.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    path:
                      description: |-
                        The URL path, `/webhooks/<name>` if absent. What follows it in a request is the topic, if
                        the provider sends none.
                      maxLength: 256
                      nullable: true
                      pattern: ^/[-._~a-zA-Z0-9/]*$
                      type: string
                    provider:
                      description: Who sends the webhooks. This decides how they are verified and identified.
                      enum:
                      - Adyen
                      - AmazonSNS
                      - Bitbucket
                      - Chargebee
                      - Clerk
                      - Discord
                      - EasyPost
                      - ElevenLabs
                      - GitHub
                      - GitLab
                      - GoCardless
                      - HubSpot
                      - Intercom
                      - Jira
                      - Line
                      - Linear
                      - Mailchimp
                      - Mailgun
                      - Meta
                      - MicrosoftGraph
                      - Mollie
                      - Mux
                      - Okta
                      - OpenAI
                      - Paddle
                      - PayPal
                      - Pipedrive
                      - Polar
                      - Postmark
                      - Pusher
                      - QuickBooks
                      - Razorpay
                      - Recharge
                      - Replicate
                      - Resend
                      - Sanity
                      - SendGrid
                      - Shopify
                      - Slack
                      - Square
                      - StandardWebhooks
                      - Stripe
                      - Telnyx
                      - Twilio
                      - Typeform
                      - Webflow
                      - WooCommerce
                      - WorkOS
                      - Xero
                      - Zendesk
                      - Zoom
                      - Custom
                      type: string
                    publicUrl:
                      description: |-
                        The URL as it is registered with the provider, for schemes that sign it. If absent, it is
                        `https://`, `expose.host` and `path`.
                      maxLength: 2048
                      nullable: true
                      pattern: ^https?://
                      type: string
                    secretRefs:
                      description: |-
                        The signing secrets, tokens or public keys. Any one may match, so list the new and the old
                        one while rotating.
                      items:
                        description: A key of a Secret in the resource's namespace.
                        properties:
                          key:
                            description: The key within the Secret. Its value loses trailing line ends.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                    sensitive:
                      description: Fields that the support role cannot see, besides the provider's own, such as `customer.note`.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 200
                      type: array
                    signatureScheme:
                      default: Current
                      description: Which of the provider's signatures is checked. Only Recharge has `Legacy`.
                      enum:
                      - Current
                      - Legacy
                      type: string
                    subscriptions:
                      description: Keeps topics subscribed at Shopify or Recharge, for each account.
                      nullable: true
                      properties:
                        topics:
                          description: The topics, as webhooks spell them.
                          items:
                            maxLength: 128
                            minLength: 1
                            type: string
                          maxItems: 128
                          minItems: 1
                          type: array
                      required:
                      - topics
                      type: object
                  required:
                  - name
                  - provider
                  - secretRefs
                  type: object
                  x-kubernetes-validations:
                  - message: set custom if, and only if, provider is Custom
                    rule: has(self.custom) == (self.provider == 'Custom')
                  - message: backfill needs api
                    rule: '!has(self.backfill) || has(self.api)'
                  - message: subscriptions needs api
                    rule: '!has(self.subscriptions) || has(self.api)'
                  - message: only Recharge has a Legacy signatureScheme
                    rule: self.signatureScheme == 'Current' || self.provider == 'Recharge'
                  - message: eraseOnRedact is for Shopify only
                    rule: '!self.eraseOnRedact || self.provider == ''Shopify'''
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              spool:
                default:
                  enabled: true
                  maxSize: 64Mi
                description: Keeps webhooks in NATS while Postgres is away.
                properties:
                  enabled:
                    default: true
                    description: If false, webhooks get 503 while Postgres is away.
                    type: boolean
                  maxSize:
                    default: 64Mi
                    description: The most that it holds, after compression. NATS reserves this much of its disk.
                    nullable: true
                    x-kubernetes-int-or-string: true
                type: object
              storage:
                description: A database of the pipeline's own, in place of the installation's. A change waits until the data has been copied.
                nullable: true
                properties:
                  postgres:
                    description: The Postgres database.
                    properties:
                      urlFrom:
                        description: The connection URL, which is used as given. Its user must be able to create a schema.
                        properties:
                          secretKeyRef:
                            description: A key of a Secret in the same namespace.
                            properties:
                              key:
                                description: The key within the Secret. Its value loses trailing line ends.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: The name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - secretKeyRef
                        type: object
                    required:
                    - urlFrom
                    type: object
                required:
                - postgres
                type: object
              suspend:
                default: false
                description: Keeps accepting webhooks and stops delivering them.
                type: boolean
              targets:
                description: Where events go. An event that no target wants is kept as unrouted.
                items:
                  properties:
                    accounts:
                      description: The shops or accounts whose events it gets. All if absent.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 10000
                      type: array
                    batch:
                      description: Sends many events in one call, as a JSON array of what each would have sent.
                      nullable: true
                      properties:
                        maxEvents:
                          default: 500
                          description: The most events in one call.
                          maximum: 1000.0
                          minimum: 1.0
                          type: integer
                        maxSize:
                          default: 1Mi
                          description: The largest body of a call, up to 16Mi. An event that is larger goes alone.
                          nullable: true
                          x-kubernetes-int-or-string: true
                        maxWait:
                          default: 2s
                          description: How long an event may wait for its batch to fill, up to 1h.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                        splitOnFailure:
                          default: false
                          description: |-
                            Halves a batch that is rejected or keeps getting a 5xx, until the bad event stands alone.
                            The halves have new idempotency keys.
                          type: boolean
                      type: object
                    bodyFormat:
                      description: How the body is written. `Json` if absent.
                      enum:
                      - Json
                      - Form
                      - Text
                      - CloudEvent
                      type: string
                    budget:
                      description: Caps what deliveries may cost in a rolling window.
                      nullable: true
                      properties:
                        cost:
                          description: |-
                            CEL: what one delivery costs. If that is unknown, negative or above the limit, the delivery
                            is held for approval.
                          maxLength: 8192
                          minLength: 1
                          type: string
                        limit:
                          description: The most to spend in the window, as an exact decimal in quotes.
                          maxLength: 28
                          pattern: ^[0-9]+(\.[0-9]+)?$
                          type: string
                        per:
                          description: The length of the window.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                      required:
                      - cost
                      - limit
                      - per
                      type: object
                    circuitBreaker:
                      default:
                        cooldown: 30s
                        enabled: true
                        failures: 5
                      description: |-
                        Pauses the account, topic or target that is failing, so that waiting events keep their
                        attempts.
                      properties:
                        cooldown:
                          default: 30s
                          description: The wait between the probes of a paused scope by events that were tried already.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                        enabled:
                          default: true
                          description: Whether failures may pause anything.
                          type: boolean
                        failures:
                          default: 5
                          description: |-
                            A scope is paused when so many of its events in a row fail their first attempt in a way that
                            is retried.
                          maximum: 10000.0
                          minimum: 1.0
                          type: integer
                      type: object
                    contentType:
                      description: The `Content-Type`, in place of the provider's or that of `bodyFormat`.
                      maxLength: 256
                      minLength: 3
                      nullable: true
                      type: string
                    debounce:
                      description: Sends only the newest of the events that come close together for one entity and topic.
                      nullable: true
                      properties:
                        maxWait:
                          description: It is sent at the latest this long after the first. Ten times `quiet` if absent.
                          maxLength: 32
                          nullable: true
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                        quiet:
                          description: The newest event is sent once no other has come for this long.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                      required:
                      - quiet
                      type: object
                    delay:
                      description: How long after its arrival an event is first sent, up to 30d.
                      maxLength: 32
                      nullable: true
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                      type: string
                    filter:
                      description: 'CEL: events for which this is false are skipped.'
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    forEach:
                      description: |-
                        CEL: a list of up to 500 items, each of which gets a delivery of its own. The other rules
                        then also have `item` and `index`.
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    forwardSignature:
                      description: Signs each call as the event's provider would, with the source's secret. For HMAC schemes.
                      type: boolean
                    headers:
                      description: Headers to add to each call.
                      items:
                        properties:
                          expression:
                            description: 'CEL: its value for each event. Null or an empty string leaves the header out.'
                            maxLength: 8192
                            minLength: 1
                            nullable: true
                            type: string
                          name:
                            description: The header's name. Those that Hookline sets or that frame the request are refused.
                            maxLength: 128
                            pattern: ^[-!#$%&'*+.^_`|~a-zA-Z0-9]+$
                            type: string
                          value:
                            description: Its value.
                            maxLength: 8192
                            nullable: true
                            type: string
                          valueFrom:
                            description: Its value, from a Secret.
                            nullable: true
                            properties:
                              secretKeyRef:
                                description: A key of a Secret in the same namespace.
                                properties:
                                  key:
                                    description: The key within the Secret. Its value loses trailing line ends.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: The name of the Secret.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretKeyRef
                            type: object
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of value, valueFrom and expression
                          rule: '(has(self.value) ? 1 : 0) + (has(self.valueFrom) ? 1 : 0) + (has(self.expression) ? 1 : 0) == 1'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    holdIf:
                      description: 'CEL: events for which this is true wait for a person''s approval.'
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    idempotencyKey:
                      description: 'CEL: the `Idempotency-Key`. If absent, one that is stable for each event and target.'
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    kafka:
                      description: Writes to a Kafka topic, in place of calling a URL.
                      nullable: true
                      properties:
                        brokers:
                          description: The brokers to ask for the rest of the cluster, each as `HOST:PORT`.
                          items:
                            maxLength: 260
                            minLength: 1
                            type: string
                          maxItems: 16
                          minItems: 1
                          type: array
                        key:
                          description: 'CEL: the record''s key, which picks its partition. The event''s entity if absent.'
                          maxLength: 8192
                          minLength: 1
                          nullable: true
                          type: string
                        mechanism:
                          description: The SASL mechanism to log in with, together with `user` and `passwordFrom`.
                          enum:
                          - PLAIN
                          - SCRAM-SHA-256
                          - SCRAM-SHA-512
                          - null
                          nullable: true
                          type: string
                        passwordFrom:
                          description: That user's password.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        topic:
                          description: 'CEL: the topic, as a string or a list of parts to join with dots. It must exist.'
                          maxLength: 8192
                          minLength: 1
                          type: string
                        user:
                          description: The user to log in as.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - brokers
                      - topic
                      type: object
                    maxConcurrency:
                      default: 256
                      description: The most calls in flight, over all workers.
                      maximum: 10000.0
                      minimum: 1.0
                      type: integer
                    method:
                      default: POST
                      description: The HTTP method.
                      enum:
                      - POST
                      - PUT
                      - PATCH
                      - DELETE
                      type: string
                    name:
                      description: Names the target in status, metrics and dead letters. Renaming it removes the old target.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    nats:
                      description: Publishes to a JetStream stream, in place of calling a URL.
                      nullable: true
                      properties:
                        credentialsFrom:
                          description: The text of a `.creds` file to log in with.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        nkeyFrom:
                          description: An NKey seed to log in with.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        passwordFrom:
                          description: That user's password.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        subject:
                          description: 'CEL: the subject, as a string or a list of tokens. Wildcards and spaces are escaped.'
                          maxLength: 8192
                          minLength: 1
                          type: string
                        tokenFrom:
                          description: A token to log in with.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        url:
                          description: 'The server: `nats://HOST:PORT`, or `tls://HOST:PORT` to insist on TLS.'
                          maxLength: 2048
                          pattern: ^(nats|tls)://
                          type: string
                        user:
                          description: The user to log in as, with `passwordFrom`.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                      required:
                      - subject
                      - url
                      type: object
                    oauth2:
                      description: Gets a bearer token by the OAuth2 client credentials grant.
                      nullable: true
                      properties:
                        audience:
                          description: The `audience` parameter, which some servers require.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        clientAuthentication:
                          default: Basic
                          description: Whether the credentials go in a Basic `Authorization` header or in the form.
                          enum:
                          - Basic
                          - Form
                          type: string
                        clientId:
                          description: The client id.
                          maxLength: 512
                          minLength: 1
                          nullable: true
                          type: string
                        clientIdFrom:
                          description: The client id, from a Secret.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        clientSecretFrom:
                          description: The client secret.
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        scopes:
                          description: The scopes to ask for.
                          items:
                            maxLength: 512
                            minLength: 1
                            type: string
                          maxItems: 32
                          type: array
                        tokenUrl:
                          description: The token endpoint.
                          maxLength: 2048
                          pattern: ^https?://
                          type: string
                      required:
                      - clientSecretFrom
                      - tokenUrl
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of clientId and clientIdFrom
                        rule: has(self.clientId) != has(self.clientIdFrom)
                    onlyIfChanged:
                      description: 'CEL: skips an event if these values equal those last delivered for its entity.'
                      items:
                        maxLength: 8192
                        minLength: 1
                        type: string
                      maxItems: 32
                      type: array
                    ordering:
                      default: None
                      description: |-
                        `PerEntity` delivers one event at a time for each entity. `LatestWins` also skips versions
                        older than the last one delivered.
                      enum:
                      - None
                      - PerEntity
                      - LatestWins
                      type: string
                    path:
                      description: 'CEL: a path to append to the URL. It is escaped, and cannot change the host.'
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    payload:
                      default: Original
                      description: '`Current` fetches the entity from the source''s API at delivery, and sends that.'
                      enum:
                      - Original
                      - Current
                      type: string
                    perAccount:
                      description: Limits for each account. Events that name no account are limited by topic.
                      nullable: true
                      properties:
                        maxConcurrency:
                          description: |-
                            The most calls in flight for one account, over all workers. If absent, an account gets up to
                            seven eighths of the target's `maxConcurrency`.
                          maximum: 10000.0
                          minimum: 1.0
                          nullable: true
                          type: integer
                        rateLimit:
                          description: Paces each account's calls evenly, over all workers.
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
                      type: object
                    rateLimit:
                      description: Paces calls evenly, over all workers.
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
                    repeatPolicy:
                      default: Deliver
                      description: '`Skip` skips an event whose idempotency key this target has already accepted.'
                      enum:
                      - Deliver
                      - Skip
                      type: string
                    responses:
                      description: |-
                        Exceptions to the rule that 2xx succeeds, that 401, 403, 404, 408, 425, 429 and 5xx are
                        retried, and that anything else is permanent.
                      nullable: true
                      properties:
                        failIf:
                          description: 'CEL, which also has `response`: a success for which this is true makes a dead letter.'
                          maxLength: 8192
                          minLength: 1
                          nullable: true
                          type: string
                        keepExcerpt:
                          description: |-
                            Keeps the start of each successful answer with its event. If absent, it is true for a target
                            with `retryIf` or `failIf`.
                          nullable: true
                          type: boolean
                        permanent:
                          description: Statuses that make a dead letter at once.
                          items:
                            maximum: 599.0
                            minimum: 200.0
                            type: integer
                          maxItems: 64
                          type: array
                        retry:
                          description: Statuses that are retried.
                          items:
                            maximum: 599.0
                            minimum: 200.0
                            type: integer
                          maxItems: 64
                          type: array
                        retryIf:
                          description: 'CEL, which also has `response`: a success for which this is true is retried.'
                          maxLength: 8192
                          minLength: 1
                          nullable: true
                          type: string
                        success:
                          description: Statuses that count as delivered.
                          items:
                            maximum: 599.0
                            minimum: 200.0
                            type: integer
                          maxItems: 64
                          type: array
                      type: object
                    retry:
                      default:
                        initialDelay: 2s
                        maxAge: 72h
                        maxAttempts: 20
                        maxDelay: 10m
                      description: When a failed call is tried again.
                      properties:
                        initialDelay:
                          default: 2s
                          description: The wait after the first failure. It doubles after each further one, with jitter.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                        maxAge:
                          default: 72h
                          description: How long to keep trying, from the first attempt.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                        maxAttempts:
                          default: 20
                          description: The most calls for one event, the first included.
                          maximum: 1000.0
                          minimum: 1.0
                          type: integer
                        maxDelay:
                          default: 10m
                          description: The longest wait, unless `Retry-After` asks for more.
                          maxLength: 32
                          pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                          type: string
                      type: object
                    signingSecretRefs:
                      description: Secrets (`whsec_...`) that each add a Standard Webhooks signature to the calls.
                      items:
                        description: A key of a Secret in the resource's namespace.
                        properties:
                          key:
                            description: The key within the Secret. Its value loses trailing line ends.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: The name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      maxItems: 8
                      type: array
                    sources:
                      description: The sources whose events it gets. All if absent.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 64
                      type: array
                    sqs:
                      description: Sends to an Amazon SQS queue, in place of calling a URL.
                      nullable: true
                      properties:
                        accessKeyIdFrom:
                          description: The id of an access key. Without one, workers use the identity of their own service account.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        queueUrl:
                          description: The queue's URL. One that ends in `.fifo` gets a deduplication id and a group with each message.
                          maxLength: 2048
                          pattern: ^https?://
                          type: string
                        region:
                          description: The region to sign for. If absent, the one in the URL's host, or else `us-east-1`.
                          maxLength: 63
                          nullable: true
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        secretAccessKeyFrom:
                          description: That key's secret.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        sessionTokenFrom:
                          description: The session token, if the key is a temporary one.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - queueUrl
                      type: object
                    suspend:
                      default: false
                      description: Stops calls to this target. Its events wait.
                      type: boolean
                    timeout:
                      default: 30s
                      description: How long one call may take, up to 10m.
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                      type: string
                    tls:
                      description: A private CA, a client certificate, or both. For `nats` and `kafka`, even `{}` insists on TLS.
                      nullable: true
                      properties:
                        caFrom:
                          description: PEM certificates to trust in place of the system's.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        certificateFrom:
                          description: The PEM client certificate, followed by its chain.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                        keyFrom:
                          description: The client certificate's PEM private key.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: A key of a Secret in the same namespace.
                              properties:
                                key:
                                  description: The key within the Secret. Its value loses trailing line ends.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: The name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      type: object
                      x-kubernetes-validations:
                      - message: set certificateFrom and keyFrom together
                        rule: has(self.certificateFrom) == has(self.keyFrom)
                    topics:
                      description: The topics it gets, where `*` stands for any text. All if absent.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                    transform:
                      description: 'CEL: the body to send, written as `bodyFormat` says. The original bytes if absent.'
                      maxLength: 8192
                      minLength: 1
                      nullable: true
                      type: string
                    url:
                      description: The URL to call.
                      maxLength: 2048
                      nullable: true
                      pattern: ^https?://
                      type: string
                    urlFrom:
                      description: The URL, from a Secret.
                      nullable: true
                      properties:
                        secretKeyRef:
                          description: A key of a Secret in the same namespace.
                          properties:
                            key:
                              description: The key within the Secret. Its value loses trailing line ends.
                              maxLength: 253
                              pattern: ^[-._a-zA-Z0-9]+$
                              type: string
                            name:
                              description: The name of the Secret.
                              maxLength: 253
                              pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                              type: string
                          required:
                          - key
                          - name
                          type: object
                      required:
                      - secretKeyRef
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of url, urlFrom, nats, kafka and sqs
                    rule: '(has(self.url) ? 1 : 0) + (has(self.urlFrom) ? 1 : 0) + (has(self.nats) ? 1 : 0) + (has(self.kafka) ? 1 : 0) + (has(self.sqs) ? 1 : 0) == 1'
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              worker:
                default:
                  autoscaling:
                    backlogPerReplica: 500
                    maxReplicas: 10
                    minReplicas: 1
                    mode: Builtin
                  concurrency: 32
                description: The pods that deliver events.
                properties:
                  autoscaling:
                    default:
                      backlogPerReplica: 500
                      maxReplicas: 10
                      minReplicas: 1
                      mode: Builtin
                    description: How the number of pods is chosen.
                    properties:
                      backlogPerReplica:
                        default: 500
                        description: How many ready deliveries justify one worker.
                        maximum: 10000000.0
                        minimum: 1.0
                        type: integer
                      maxReplicas:
                        default: 10
                        description: The most workers.
                        format: int32
                        maximum: 1000.0
                        minimum: 1.0
                        type: integer
                      minReplicas:
                        default: 1
                        description: The fewest workers. One must run, as workers also do the periodic jobs.
                        format: int32
                        maximum: 1000.0
                        minimum: 1.0
                        type: integer
                      mode:
                        default: Builtin
                        description: '`Builtin` scales on the work that is ready. `Unmanaged` leaves replicas to KEDA, an HPA or you.'
                        enum:
                        - Builtin
                        - Unmanaged
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: minReplicas must not exceed maxReplicas
                      rule: self.minReplicas <= self.maxReplicas
                  concurrency:
                    default: 32
                    description: The calls in flight for each worker, target, account and topic. Other accounts and topics may have as many again, and more while calls hang. A worker divides at most 4096 among its targets.
                    maximum: 4096.0
                    minimum: 1.0
                    type: integer
                  podTemplate:
                    description: Metadata, scheduling and telemetry settings for the pods.
                    nullable: true
                    properties:
                      affinity:
                        description: As in a Pod.
                        nullable: true
                        properties:
                          nodeAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    preference:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - preference
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                properties:
                                  nodeSelectorTerms:
                                    items:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchFields:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                      type: object
                                    type: array
                                required:
                                - nodeSelectorTerms
                                type: object
                            type: object
                          podAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                          podAntiAffinity:
                            properties:
                              preferredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    podAffinityTerm:
                                      properties:
                                        labelSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        matchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        mismatchLabelKeys:
                                          items:
                                            type: string
                                          type: array
                                        namespaceSelector:
                                          properties:
                                            matchExpressions:
                                              items:
                                                properties:
                                                  key:
                                                    type: string
                                                  operator:
                                                    type: string
                                                  values:
                                                    items:
                                                      type: string
                                                    type: array
                                                required:
                                                - key
                                                - operator
                                                type: object
                                              type: array
                                            matchLabels:
                                              additionalProperties:
                                                type: string
                                              type: object
                                          type: object
                                        namespaces:
                                          items:
                                            type: string
                                          type: array
                                        topologyKey:
                                          type: string
                                      required:
                                      - topologyKey
                                      type: object
                                    weight:
                                      format: int32
                                      type: integer
                                  required:
                                  - podAffinityTerm
                                  - weight
                                  type: object
                                type: array
                              requiredDuringSchedulingIgnoredDuringExecution:
                                items:
                                  properties:
                                    labelSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    matchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    mismatchLabelKeys:
                                      items:
                                        type: string
                                      type: array
                                    namespaceSelector:
                                      properties:
                                        matchExpressions:
                                          items:
                                            properties:
                                              key:
                                                type: string
                                              operator:
                                                type: string
                                              values:
                                                items:
                                                  type: string
                                                type: array
                                            required:
                                            - key
                                            - operator
                                            type: object
                                          type: array
                                        matchLabels:
                                          additionalProperties:
                                            type: string
                                          type: object
                                      type: object
                                    namespaces:
                                      items:
                                        type: string
                                      type: array
                                    topologyKey:
                                      type: string
                                  required:
                                  - topologyKey
                                  type: object
                                type: array
                            type: object
                        type: object
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add.
                        type: object
                      env:
                        description: Environment variables for tracing and logs.
                        items:
                          properties:
                            name:
                              description: '`RUST_LOG`, or a name that starts with `OTEL_`.'
                              maxLength: 128
                              pattern: ^(OTEL_[A-Z0-9_]+|RUST_LOG)$
                              type: string
                            value:
                              description: Its value.
                              maxLength: 4096
                              nullable: true
                              type: string
                            valueFrom:
                              description: Its value, from a Secret.
                              nullable: true
                              properties:
                                secretKeyRef:
                                  description: A key of a Secret in the same namespace.
                                  properties:
                                    key:
                                      description: The key within the Secret. Its value loses trailing line ends.
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      type: string
                                    name:
                                      description: The name of the Secret.
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              required:
                              - secretKeyRef
                              type: object
                          required:
                          - name
                          type: object
                          x-kubernetes-validations:
                          - message: set exactly one of value and valueFrom
                            rule: has(self.value) != has(self.valueFrom)
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add.
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: As in a Pod.
                        type: object
                      priorityClassName:
                        description: As in a Pod.
                        maxLength: 253
                        nullable: true
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                      tolerations:
                        description: As in a Pod.
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              format: int64
                              type: integer
                            value:
                              type: string
                          type: object
                        maxItems: 64
                        type: array
                      topologySpreadConstraints:
                        description: As in a Pod.
                        items:
                          properties:
                            labelSelector:
                              properties:
                                matchExpressions:
                                  items:
                                    properties:
                                      key:
                                        type: string
                                      operator:
                                        type: string
                                      values:
                                        items:
                                          type: string
                                        type: array
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  type: object
                              type: object
                            matchLabelKeys:
                              items:
                                type: string
                              type: array
                            maxSkew:
                              format: int32
                              type: integer
                            minDomains:
                              format: int32
                              type: integer
                            nodeAffinityPolicy:
                              type: string
                            nodeTaintsPolicy:
                              type: string
                            topologyKey:
                              type: string
                            whenUnsatisfiable:
                              type: string
                          required:
                          - maxSkew
                          - topologyKey
                          - whenUnsatisfiable
                          type: object
                        maxItems: 16
                        type: array
                    type: object
                  resources:
                    description: The container's requests and limits, as in a Pod.
                    nullable: true
                    properties:
                      claims:
                        items:
                          properties:
                            name:
                              type: string
                            request:
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                      limits:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                      requests:
                        additionalProperties:
                          x-kubernetes-int-or-string: true
                        type: object
                    type: object
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    description: Annotations for the workers' own service account, such as the IAM role of an `sqs` target.
                    type: object
                type: object
            required:
            - sources
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the operator last saw.
            nullable: true
            properties:
              backlog:
                description: Deliveries that have not finished, over all targets.
                format: int64
                nullable: true
                type: integer
              conditions:
                description: '`Ready`, `Reconciling`, `Stalled` and `Degraded`.'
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
              deadLetters:
                description: Dead letters that await review.
                format: int64
                nullable: true
                type: integer
              encryptionKeys:
                description: The keys of `encryption.keyRefs`, and any that stored data needs besides.
                items:
                  properties:
                    id:
                      description: A digest of its value.
                      type: string
                    name:
                      description: The Secret's name and key, as `name/key`.
                      type: string
                    state:
                      description: '`Encrypting`, `Needed`, `Unneeded` or `Missing`. One that is `Unneeded` can be removed.'
                      type: string
                  required:
                  - id
                  - name
                  - state
                  type: object
                type: array
              observedGeneration:
                default: -1
                description: The generation that this status describes, or -1 before the operator has seen any.
                format: int64
                type: integer
              sources:
                description: The state of each source.
                items:
                  properties:
                    backfill:
                      description: The last backfill.
                      nullable: true
                      properties:
                        checked:
                          description: How many records it looked at.
                          format: int64
                          type: integer
                        error:
                          description: Why it failed, if it did.
                          nullable: true
                          type: string
                        lastRunAt:
                          description: When it ran.
                          format: date-time
                          nullable: true
                          type: string
                        missing:
                          description: How many of them had not arrived as webhooks.
                          format: int64
                          type: integer
                        missingSubscriptions:
                          description: Topics whose subscription has disappeared at the provider.
                          items:
                            type: string
                          type: array
                      required:
                      - checked
                      - missing
                      type: object
                    lastEventAt:
                      description: When the last event arrived.
                      format: date-time
                      nullable: true
                      type: string
                    name:
                      description: The source's name.
                      type: string
                    quarantined:
                      description: Requests with a wrong signature, which are checked again when the secrets change.
                      format: int64
                      nullable: true
                      type: integer
                    secrets:
                      description: The signing secrets. One that has stopped matching can be removed.
                      items:
                        properties:
                          key:
                            description: The key within it.
                            type: string
                          lastMatchedAt:
                            description: When it last verified a webhook.
                            format: date-time
                            nullable: true
                            type: string
                          name:
                            description: The name of the Secret.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      type: array
                    url:
                      description: The URL to give to the provider.
                      nullable: true
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              targets:
                description: The state of each target.
                items:
                  properties:
                    backlog:
                      description: Deliveries that have not finished.
                      format: int64
                      type: integer
                    breaker:
                      description: '`Open` while calls are paused, for the whole target or for some accounts or topics.'
                      enum:
                      - Closed
                      - Open
                      type: string
                    budgetSpent:
                      description: What has been spent in the budget's window.
                      nullable: true
                      type: string
                    deadLetters:
                      description: Dead letters that await review.
                      format: int64
                      type: integer
                    estimated:
                      description: There were too many rows to count, so the largest figures are estimates.
                      type: boolean
                    held:
                      description: Deliveries that wait for approval.
                      format: int64
                      type: integer
                    name:
                      description: The target's name.
                      type: string
                    oldestAge:
                      description: The age of the oldest unfinished delivery.
                      nullable: true
                      type: string
                    waitingFor:
                      description: The first of `waits`.
                      nullable: true
                      type: string
                    waits:
                      description: All that holds up some of the backlog.
                      items:
                        properties:
                          reason:
                            description: What is waited for, such as `Budget` or `Workers`.
                            type: string
                          since:
                            description: Since when.
                            format: date-time
                            nullable: true
                            type: string
                        required:
                        - reason
                        type: object
                      type: array
                  required:
                  - backlog
                  - breaker
                  - deadLetters
                  - held
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              troubles:
                description: All that is failing, stuck, refused or withheld, the gravest first.
                items:
                  properties:
                    message:
                      description: What is wrong, and with which target, source, accounts or topics.
                      type: string
                    reason:
                      description: Its kind, such as `BreakerOpen` or `DeadLetters`.
                      type: string
                    since:
                      description: When it began.
                      format: date-time
                      nullable: true
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              workers:
                description: Worker pods that are ready.
                format: int32
                nullable: true
                type: integer
            type: object
        required:
        - spec
        title: WebhookPipeline
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be at most 48 lower-case letters, digits and inner hyphens, and start with a letter
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,46}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
