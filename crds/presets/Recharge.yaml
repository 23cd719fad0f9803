secret: The API token's client secret
basis: Third parties' accounts only
custom:
  header: X-Recharge-Webhook-Signature
  separator: ","
  prefix: v1=
  signedContent: "{timestamp}.{body}"
  # A retry may keep its first timestamp.
  timestamp: {prefix: t=, tolerance: 48h}
  topic: {header: X-Recharge-Topic}
  account: {header: X-Recharge-External-Platform-Domain}
  accountFormat: Site
  forwardHeaders: [X-Recharge-*]
  retryWindow: 48h
legacy:
  header: X-Recharge-Hmac-Sha256
  algorithm: PrefixedSha256
  separator: null
  prefix: null
  signedContent: null
  timestamp: null
timeZone: America/New_York
sample:
  topic: subscription/created
  body: {"{resource}": {id: $number, customer_id: 1, status: active, updated_at: "{time}"}}
sensitive: [
  "*email", "*phone", "*first_name", "*last_name", "*address", "*addresses", "*address1", "*address2", "*city", "*zip",
  "*company", browser_ip, client_details, analytics_data, "*note", "*attributes", properties, "*comments", metafield*,
  payment_details, "*last4", hash, "*token", "*_url",
]
