# Sends again the order events that became dead letters during an outage.
#   kubectl wait dlr/erp-outage --for=condition=Complete
apiVersion: hookline.dev/v1alpha1
kind: DeadLetterReplay
metadata: {name: erp-outage}
spec:
  pipelineRef: {name: shop}
  selector:
    topics: ["orders/*"]
    since: "2027-01-01T10:00:00Z"
    until: "2027-01-01T14:00:00Z"
  rateLimit: {requests: 50, per: 1s}
