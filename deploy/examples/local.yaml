# For `hookline dev`, with `hookline sink` as the target. `make run` starts both.
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: shop}
spec:
  sources:
    - name: shopify
      provider: Shopify
      secretRefs: [{name: shopify, key: secret}]
  targets:
    - name: erp
      url: http://127.0.0.1:9000/orders
---
apiVersion: v1
kind: Secret
metadata: {name: shopify}
stringData: {secret: local-example-secret}
