# A print-on-demand store. Each supplier gets a purchase order for its own lines of a paid order.
# The key names the supplier, the order and the lines, so no topic, retry or replay orders them twice.
# Replace the Secret's value.
apiVersion: hookline.dev/v1alpha1
kind: WebhookPipeline
metadata: {name: prints}
spec:
  sources:
    - name: shopify
      provider: Shopify
      secretRefs: [{name: prints, key: shopify-secret}]
  targets:
    - name: posters
      url: http://posters/orders
      topics: [orders/paid]
      filter: body.line_items.exists(line, line.vendor == "Posters")
      transform: >-
        {
          "order": body.id,
          "shipTo": body.?shipping_address,
          "lines": body.line_items
            .filter(line, line.vendor == "Posters")
            .map(line, {"sku": line.sku, "quantity": line.quantity})
        }
      idempotencyKey: >-
        "posters-" + string(body.id) + "-"
        + sha256(body.line_items.filter(line, line.vendor == "Posters").map(line, line.id).sort())
      repeatPolicy: Skip
      # A runaway promotion or a fraudulent order waits for a person.
      budget:
        cost: >-
          body.line_items.filter(line, line.vendor == "Posters").map(line, decimal(line.price) * line.quantity).sum()
        limit: "5000.00"
        per: 24h
      holdIf: decimal(body.total_price) > 1000

    - name: shirts
      url: http://shirts/orders
      topics: [orders/paid]
      filter: body.line_items.exists(line, line.vendor == "Shirts")
      transform: >-
        {
          "order": body.id,
          "shipTo": body.?shipping_address,
          "lines": body.line_items
            .filter(line, line.vendor == "Shirts")
            .map(line, {"sku": line.sku, "quantity": line.quantity})
        }
      idempotencyKey: >-
        "shirts-" + string(body.id) + "-"
        + sha256(body.line_items.filter(line, line.vendor == "Shirts").map(line, line.id).sort())
      repeatPolicy: Skip

    # Lines of any other supplier, or of none, go to the staff instead of nowhere.
    - name: unknown-supplier
      url: http://helpdesk/tickets
      topics: [orders/paid]
      filter: >-
        body.line_items.exists(line, !(line.vendor in ["Posters", "Shirts"]))
      transform: >-
        {
          "order": body.id,
          "lines": body.line_items
            .filter(line, !(line.vendor in ["Posters", "Shirts"]))
            .map(line, {"vendor": line.vendor, "sku": line.sku, "quantity": line.quantity})
        }
---
apiVersion: v1
kind: Secret
metadata: {name: prints}
stringData: {shopify-secret: replace-with-the-client-secret}
