apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: consolesessions.hookline.dev
spec:
  group: hookline.dev
  names:
    kind: ConsoleSession
    plural: consolesessions
    singular: consolesession
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.user.username
      name: User
      type: string
    - jsonPath: .spec.expiresAt
      name: Expires
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A sign-in to the installation's console. Deleting it signs the person out.
        properties:
          spec:
            description: Who has signed in, and until when.
            properties:
              expiresAt:
                description: Time is a wrapper around time.Time which supports correct marshaling to YAML and JSON.  Wrappers are provided for many of the factory methods that the time package offers.
                format: date-time
                type: string
              user:
                description: Someone as RBAC sees them.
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
            - expiresAt
            - user
            type: object
        required:
        - spec
        title: ConsoleSession
        type: object
    served: true
    storage: true
