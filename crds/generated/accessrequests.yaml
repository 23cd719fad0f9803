apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: accessrequests.hookline.dev
spec:
  group: hookline.dev
  names:
    kind: AccessRequest
    plural: accessrequests
    singular: accessrequest
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Proves to a pipeline who runs the hookline command. It is removed after a minute.
        properties:
          spec:
            description: Who is asking, and for what.
            properties:
              holder:
                description: The SHA-256 of a secret, without which the grant does not work.
                type: string
              pipeline:
                description: The pipeline to get a grant for. Without it, the answer lists pipelines.
                nullable: true
                type: string
              user:
                description: An admission policy refuses anyone but the request's own creator.
                properties:
                  extra:
                    additionalProperties:
                      items:
                        type: string
                      type: array
                    default: {}
                    description: Some clusters narrow or widen a user's rights by it.
                    type: object
                  groups:
                    default: []
                    items:
                      type: string
                    type: array
                  uid:
                    default: ''
                    type: string
                  username:
                    type: string
                required:
                - username
                type: object
            required:
            - holder
            - user
            type: object
          status:
            description: The operator's answer.
            nullable: true
            properties:
              consoleUrl:
                description: The installation's console, which passes requests on for those who may not forward ports.
                nullable: true
                type: string
              error:
                description: Why there is no other answer.
                nullable: true
                type: string
              grant:
                description: The user's name and permissions, signed for the pipeline.
                nullable: true
                type: string
              pipelines:
                default: []
                description: Those that the user may inspect, in all namespaces.
                items:
                  description: How a pipeline is doing. It has no messages, since those may quote a target's answer.
                  properties:
                    backlog:
                      description: The counts are absent while they are unknown.
                      format: int64
                      nullable: true
                      type: integer
                    deadLetters:
                      format: int64
                      nullable: true
                      type: integer
                    failing:
                      description: Whether it is degraded or not ready.
                      type: boolean
                    held:
                      format: int64
                      nullable: true
                      type: integer
                    name:
                      type: string
                    namespace:
                      type: string
                    troubles:
                      default: []
                      description: The reasons of all that is wrong or waits for a person, gravest first.
                      items:
                        type: string
                      type: array
                  required:
                  - failing
                  - name
                  - namespace
                  type: object
                type: array
            type: object
        required:
        - spec
        title: AccessRequest
        type: object
    served: true
    storage: true
    subresources:
      status: {}
