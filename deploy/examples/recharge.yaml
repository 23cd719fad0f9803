# Recharge subscriptions. Register one URL for each topic, such as /webhooks/recharge/charge/paid.
# Replace the Secret's value.
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: subscriptions}
spec:
  sources:
    - name: recharge
      provider: Recharge
      secretRefs: [{name: recharge, key: client-secret}]
  targets:
    # Ship when the money has arrived, once for each charge.
    - name: fulfilment
      url: http://fulfilment/charges
      topics: [charge/paid]
      idempotencyKey: >-
        "charge-" + string(body.charge.id)
      repeatPolicy: Skip

    # An update in which none of these fields changed goes no further.
    - name: crm
      url: http://crm/subscriptions
      topics: ["subscription/*"]
      ordering: LatestWins
      onlyIfChanged:
        - body.subscription.?status
        - body.subscription.?quantity
        - body.subscription.?price
        - body.subscription.?next_charge_scheduled_at
---
apiVersion: v1
kind: Secret
metadata: {name: recharge}
stringData: {client-secret: replace-with-the-api-client-secret}
