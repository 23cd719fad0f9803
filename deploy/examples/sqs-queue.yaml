# Each order event goes to a FIFO queue in SQS, in a message group for each order.
# Replace the queue's URL and the Secret's values. On EKS, a role can take the place of the keys: see docs/queues.md.
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: sqs-queue}
spec:
  sources:
    - name: shopify
      provider: Shopify
      secretRefs: [{name: sqs-queue, key: shopify-secret}]
  targets:
    - name: fulfilment
      sqs:
        queueUrl: https://sqs.eu-west-1.amazonaws.com/123456789012/orders.fifo
        accessKeyIdFrom: {secretKeyRef: {name: sqs-queue, key: access-key-id}}
        secretAccessKeyFrom: {secretKeyRef: {name: sqs-queue, key: secret-access-key}}
      topics: ["orders/*"]
      ordering: PerEntity
---
apiVersion: v1
kind: Secret
metadata: {name: sqs-queue}
stringData:
  shopify-secret: replace-with-the-secret
  access-key-id: replace-with-the-id
  secret-access-key: replace-with-the-key
