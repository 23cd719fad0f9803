secret: The app's client secret
basis: Shopify's documentation, and vectors from its Node and Python SDKs
custom:
  header: X-Shopify-Hmac-Sha256
  encoding: Base64
  # X-Shopify-Event-Id is shared by every topic that one action causes.
  id: {header: X-Shopify-Webhook-Id}
  topic: {header: X-Shopify-Topic}
  account: {header: X-Shopify-Shop-Domain}
  accountFormat: Site
  alwaysNamesAccount: true
  apiVersion: {header: X-Shopify-API-Version}
  forwardHeaders: [X-Shopify-*, Shopify-*]
  retryWindow: 4h
# Events, the successor to webhooks.
otherHeaders:
  header: Shopify-Hmac-Sha256
  id: {header: Shopify-Webhook-Id}
  topic: {text: "{header:Shopify-Topic}/{header:Shopify-Action} | {header:Shopify-Topic}"}
  account: {header: Shopify-Shop-Domain}
  apiVersion: {header: Shopify-API-Version}
sample:
  topic: orders/create
  account: example.myshopify.com
  body:
    id: $number
    name: "#{number}"
    email: customer@example.com
    financial_status: paid
    currency: USD
    total_price: "42.00"
    line_items: [{id: 1, sku: MUG-1, title: Mug, vendor: Example, quantity: 2, price: "21.00"}]
    updated_at: "{time}"
sensitive: [
  # Who the buyer is, and how to reach them.
  "*email", "*emails", "*phone", "*phone_number", first_name, last_name, display_name, full_name, initials,
  customer.name, contact.name, shop_owner, multipass_identifier, "*tax_id", tax_registration_id, locali*ed_fields,
  localization_extensions, birth*,
  # Where they are.
  "*address", "*addresses", address*, street, city, zip, postal_code, company, latitude, longitude,
  formatted, formatted_area, destination, destination_location, delivery_method.additional_information,
  # Their device, and how they came.
  ip, browser_ip, client_ip, client_details, user_agent, device_id, landing_site*, referring_site, customer_journey*,
  # Free text.
  note, "*_note", notes, "*attributes", properties, message, "*_message", comment, instructions, metafield*, customer.tags,
  # Payments.
  payment_details, payment_instrument, instrument, "credit_card*", receipt, receipt_json, authorization,
  last_characters, masked_code, gift_card.code,
  # Links and tokens that open an order, a cart or a file without signing in.
  "*token", "*secret", cart_key, order_status_url, status_page_url, abandoned_checkout_url, invoice_url, web_url,
  checkout_url, next_action_url, payload_url, tracking_url*, url,
]
