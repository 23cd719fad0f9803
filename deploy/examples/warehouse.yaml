# A data warehouse that takes its rows in batches, each order's in order.
# Replace the Secret's value.
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: warehouse}
spec:
  sources:
    - name: shopify
      provider: Shopify
      secretRefs: [{name: warehouse, key: shopify-secret}]
  targets:
    - name: warehouse
      url: http://warehouse/rows
      topics: ["orders/*"]
      ordering: PerEntity
      # With each row's own key, the warehouse can drop a row that comes again in another batch.
      transform: >-
        {"insertId": idempotencyKey, "order": body}
      batch: {maxEvents: 500, maxSize: 1Mi, maxWait: 2s, splitOnFailure: true}
---
apiVersion: v1
kind: Secret
metadata: {name: warehouse}
stringData: {shopify-secret: replace-with-the-secret}
