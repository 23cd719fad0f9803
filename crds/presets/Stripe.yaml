secret: The endpoint's secret, with `whsec_`
basis: Stripe's documentation, and vectors from its SDK
custom:
  header: Stripe-Signature
  separator: ","
  prefix: v1=
  signedContent: "{timestamp}.{body}"
  timestamp: {prefix: t=}
  id: {body: id}
  # pending_webhooks changes between retries.
  sameIdOtherBody: Duplicate
  topic: {body: type}
  account: {body: account}
  apiVersion: {body: api_version}
sample:
  topic: invoice.paid
  body:
    object: event
    created: $seconds
    livemode: false
    data: {object: {id: "obj_{number}", object: "{resource}", currency: usd, total: 4200}}
sensitive: [
  # Who the customer is, and how to reach them.
  "*email", "*emails", "*phone", "*phone_number", name, "*_name", "*name_kana", "*name_kanji", "*_aliases", dob, gender,
  nationality, "*tax_id", "*tax_ids", tax_id_data, "*id_number*", "ssn*", owner, individual, company, representative,
  cardholder, account_holder, verification, verified_outputs, provided_details, document, selfie, collected_information,
  # Where they are, and their device.
  "*address", address*, "*address_kana", "*address_kanji", shipping, "*_shipping", shipping_details, billing_details, billing,
  ip, client_ip, purchase_ip, customer_purchase_ip, user_agent, "*ip_address_location", session, customer_acceptance,
  # Free text. `value` holds a tax id, or a customer's answer.
  metadata, description, memo, footer, comment, custom_fields, evidence, value, idempotency_key,
  # Cards and accounts.
  "*last4", fingerprint, exp_month, exp_year, iin, cvc, card.number, iban, bic, "*account_number", "*routing_number",
  sort_code, bsb_number, transit_number, cashtag, buyer_id, payer_id, financial_addresses, payment_method_details.*.number,
  # Links and secrets that work without signing in.
  "*secret", "*token", url, "*_url", invoice_pdf, pdf, next_action,
]
