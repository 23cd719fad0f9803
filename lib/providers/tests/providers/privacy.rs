//! Whom a body is about.

use hookline_providers::Body;
use hookline_providers::privacy::{CUSTOMER, ORDER, Redaction, mentions};

fn found(noun: &str, topic: &str, body: &str) -> Vec<String> {
    let mut all = Vec::new();
    mentions(topic, &Body::new(body.to_owned()), |kind, id| {
        all.extend((kind == noun).then(|| id.into()))
    });
    all
}

#[test]
fn a_customer_is_found_wherever_a_provider_puts_one() {
    for (topic, body, id) in [
        (
            "customers/update",
            r#"{"id": 820982911946154508, "addresses": [{"id": 2}]}"#,
            "820982911946154508",
        ),
        (
            "orders/paid",
            r#"{"id": 1, "quantity": 2, "customer": {"id": 7, "orders_count": 3}}"#,
            "7",
        ),
        (
            "charge/paid",
            r#"{"charge": {"id": 1, "shopify_customer_id": "7"}}"#,
            "7",
        ),
        (
            "charge/paid",
            r#"{"charge": {"external_customer_id": {"ecommerce": "7"}}}"#,
            "7",
        ),
        (
            "Order/update",
            r#"{"data": {"buyers": ["gid:\/\/shopify\/Customer\/7"]}}"#,
            "7",
        ),
        (
            "customer.updated",
            r#"{"data": {"object": {"id": "cus_7"}}}"#,
            "cus_7",
        ),
        (
            "checkouts/create",
            r#"{"id": 1, "email": "ada@example.com"}"#,
            "ada@example.com",
        ),
        ("customers_marketing_consent/update", r#"{"id": 7}"#, "7"),
        ("customer.updated", r#"{"id": 7}"#, "7"),
        ("customer.tags_added", r#"{"customerId": "7"}"#, "7"),
        (
            "orders/paid",
            r#"{"note": "\ud83d", "customer_id": 7}"#,
            "7",
        ),
        ("orders/paid", "<o><id>7654321</id><n>7</n></o>", "7654321"),
    ] {
        assert_eq!(found(CUSTOMER, topic, body), [id], "{body}");
    }
}

#[test]
fn an_order_is_found_in_its_own_body_and_in_those_that_refer_to_it() {
    assert_eq!(
        found(
            ORDER,
            "orders/paid",
            r#"{"id": 1, "line_items": [{"id": 2}]}"#
        ),
        ["1"]
    );
    assert_eq!(
        found(ORDER, "refunds/create", r#"{"id": 2, "order_id": 1}"#),
        ["1"]
    );
}

#[test]
fn a_body_nested_too_deep_to_parse_is_still_searched() {
    let body = "[".repeat(100_000) + r#"{"customer_id": 7654321}"#;
    assert!(found(CUSTOMER, "", &body).contains(&"7654321".into()));
}

#[test]
fn a_redacted_phone_number_is_found_however_it_is_written() {
    for (redacted, written, is_same) in [
        ("+16135550123", "+1 613-555-0123", true),
        ("+16135550123", "(613) 555-0123", true),
        ("+33612345678", "06 12 34 56 78", true),
        ("+353851234567", "00353 85 123 4567", true),
        ("+16135550123", "(713) 555-0123", false),
        ("+16135550123", "+44 6135550123", false),
    ] {
        let request = format!(
            r#"{{"shop_id": 1, "shop_domain": "a", "customer": {{"phone": "{redacted}"}}}}"#
        );
        let subject = Redaction::read(&Body::new(request)).unwrap().customer;
        let checkout = format!(r#"{{"shipping_address": {{"phone": "{written}"}}}}"#);
        let mentioned = found(CUSTOMER, "checkouts/update", &checkout);
        let is_found = subject
            .unwrap()
            .iter()
            .any(|(_, it)| mentioned.contains(it));
        assert_eq!(is_found, is_same, "{written}");
    }
}

#[test]
fn a_preset_masks_the_customer_and_leaves_the_order() {
    use hookline_providers::{Provider, profiles};
    for (provider, hidden, shown) in [
        (
            Provider::Shopify,
            "contact_email customer.first_name customer.default_address.name shipping_lines.0.phone \
             note_attributes line_items.0.properties client_details order_status_url cart_token \
             data.customer.displayName transactions.0.receipt destination.name",
            "id name order_number total_price line_items.0.name customer.id fulfillments.0.tracking_number",
        ),
        (
            Provider::Stripe,
            "data.object.customer_details.name data.object.billing_details data.object.customer_address \
             data.object.metadata data.object.client_secret data.object.hosted_invoice_url \
             data.object.source.address_line1 data.object.card.last4 data.previous_attributes.email",
            "data.object.id data.object.amount data.object.customer data.object.number data.object.status",
        ),
        (
            Provider::Recharge,
            "customer.email customer.hash charge.shipping_address subscription.properties",
            "customer.id subscription.address_id subscription.price",
        ),
        (
            Provider::WooCommerce,
            "billing.city customer_ip_address customer_note order_key meta_data",
            "id number total line_items.0.name",
        ),
    ] {
        let profile = profiles::of(provider).unwrap();
        for path in hidden.split_whitespace() {
            assert!(
                profile.sensitive().covers(path),
                "{provider:?} shows {path}"
            );
        }
        for path in shown.split_whitespace().chain(profile.identity_paths()) {
            assert!(
                !profile.sensitive().covers(path),
                "{provider:?} masks {path}"
            );
        }
    }
}
