apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: every-provider}
spec:
  sources:
    - {name: shopify, provider: Shopify, accounts: [example.myshopify.com], secretRefs: &secret [{name: all, key: secret}]}
    - {name: recharge, provider: Recharge, accounts: [other.myshopify.com], secretRefs: *secret}
    - {name: legacy, provider: Recharge, signatureScheme: Legacy, secretRefs: *secret}
    - {name: stripe, provider: Stripe, secretRefs: *secret}
    - {name: github, provider: GitHub, secretRefs: *secret}
    - {name: standardwebhooks, provider: StandardWebhooks, secretRefs: *secret}
    - {name: slack, provider: Slack, secretRefs: *secret}
    - {name: woocommerce, provider: WooCommerce, secretRefs: *secret}
    - {name: custom, provider: Custom, path: /in, custom: {header: X-Check}, secretRefs: *secret}
  targets:
    - {name: erp, url: "http://erp/orders"}
---
apiVersion: v1
kind: Secret
metadata: {name: all}
stringData: {secret: c2VjcmV0}
