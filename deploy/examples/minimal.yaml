# The least that works. It needs the app's client secret:
#   kubectl create secret generic shopify --from-literal=secret=...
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
      url: http://erp/orders
