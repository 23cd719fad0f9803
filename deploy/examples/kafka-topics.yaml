# Each order event goes to a Kafka topic named after its own, such as shop.orders.paid.
# The order is the record's key, so one order's records share a partition. The topics must exist.
# Replace the Secret's values.
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: kafka-topics}
spec:
  sources:
    - name: shopify
      provider: Shopify
      secretRefs: [{name: kafka-topics, key: shopify-secret}]
  targets:
    - name: events
      kafka:
        brokers: ["kafka-0.kafka:9093", "kafka-1.kafka:9093"]
        topic: >-
          ["shop"] + topic.split("/")
        mechanism: SCRAM-SHA-512
        user: hookline
        passwordFrom: {secretKeyRef: {name: kafka-topics, key: kafka-password}}
      tls: {}
      topics: ["orders/*"]
      ordering: PerEntity
---
apiVersion: v1
kind: Secret
metadata: {name: kafka-topics}
stringData:
  shopify-secret: replace-with-the-secret
  kafka-password: replace-with-a-password
