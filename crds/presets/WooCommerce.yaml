secret: The webhook's secret
basis: WooCommerce's source code
custom:
  header: X-WC-Webhook-Signature
  encoding: Base64
  keyFormat: Html
  # Its delivery id is shared by all that a webhook sends within a second.
  topic: {header: X-WC-Webhook-Topic}
  account: {header: X-WC-Webhook-Source}
  accountFormat: Site
  alwaysNamesAccount: true
  forwardHeaders: [X-WC-Webhook-*]
  # It can queue one change twice.
  retryWindow: 1h
  neverRetries: true
  handshakes: [{unsigned: true, when: "{body:webhook_id}"}]
sample:
  topic: order.created
  account: https://shop.example.com/
  body: {id: $number, status: processing, currency: USD, total: "42.00", date_modified_gmt: "{local}"}
sensitive: [
  "*email", "*phone", first_name, last_name, username, billing, shipping, "*address", customer_user_agent, "*note",
  reason, meta_data, used_by, email_restrictions, order_key, cart_hash, payment_url, avatar_url, "*password",
]
