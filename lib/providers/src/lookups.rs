//! What people search an event by: its ids, order numbers, email addresses and phone numbers.
//!
//! Providers agree on these fields' names well enough that one list serves all presets. A term is
//! a value in the one spelling under which it is indexed and looked up.

use std::borrow::Cow;

use crate::privacy::{phone_digits, without_country};
use crate::{Body, Json, skim};

/// Raise it with any change to the terms of a body, so that stored events are indexed again.
pub const EDITION: u32 = 1;

/// The kinds of record whose name may be typed before an id.
const NOUNS: [&str; 8] = [
    "order",
    "customer",
    "product",
    "refund",
    "fulfillment",
    "invoice",
    "charge",
    "subscription",
];

/// Of `data.object.customer_details`, say.
const DEEPEST: usize = 4;

/// What a field holds, going by its name.
enum Field {
    /// An id, a number or an email address, or an object that may have more.
    Reference,
    Phone,
}

#[rustfmt::skip]
fn field(name: &[u8]) -> Option<Field> {
    match name {
        b"id" | b"order_number" | b"order_id" | b"orderId" | b"customer_id" | b"customerId" | b"charge_id"
        | b"subscription_id" | b"parent_id" | b"tracking_number" | b"confirmation_number" | b"client_reference_id"
        | b"merchantReference" | b"pspReference" | b"MessageSid" | b"CallSid"
        | b"email_address" | b"emailAddress" | b"recipient"
        // Envelopes, the records that come in them, and the people that those name.
        | b"data" | b"object" | b"related_object" | b"resource" | b"order" | b"order_edit" | b"fulfillment_order" | b"charge" | b"invoice"
        | b"subscription" | b"payment" | b"payment_intent" | b"refund" | b"metadata"
        | b"external_order_id" | b"external_order_number" | b"ecommerce"
        | b"customer" | b"customer_details" | b"payer" | b"defaultEmailAddress" | b"defaultPhoneNumber"
        | b"billing" | b"billing_address" | b"billingAddress" | b"billing_details"
        | b"shipping" | b"shipping_address" | b"shippingAddress" | b"default_address" | b"destination"
            => Some(Field::Reference),
        b"phone" | b"phone_number" | b"phoneNumber" | b"customer_phone" | b"From" | b"To" => Some(Field::Phone),
        _ if name.ends_with(b"email") || name.ends_with(b"Email") => Some(Field::Reference),
        _ => None,
    }
}

/// Adds a body's terms. Returns whether it has an `id` at the top.
///
/// This runs on every event, so it skims the body, and decodes only the fields that it knows.
pub fn add_terms(body: &Body, terms: &mut Vec<String>) -> bool {
    let object = match body.bytes().starts_with(b"{") {
        true => &body.bytes()[..],
        // A form, say.
        false => body.text().unwrap_or_default().as_bytes(),
    };
    add_members(object, DEEPEST, terms)
}

fn add_members(object: &[u8], levels: usize, terms: &mut Vec<String>) -> bool {
    let (mut has_id, mut has_order_number) = (false, false);
    let (mut own_name, mut own_number) = (None, None);
    for (name, value) in skim::members(object) {
        match name {
            b"id" => has_id = text(value).is_some(),
            b"order_number" => has_order_number = true,
            b"name" => own_name = text(value),
            b"number" => own_number = text(value),
            _ => {}
        }
        match field(name) {
            Some(Field::Reference) if value.starts_with(b"{") && levels > 1 => {
                add_members(value, levels - 1, terms);
            }
            Some(Field::Reference) => terms.extend(text(value).and_then(|it| term(&it))),
            Some(Field::Phone) => terms.extend(text(value).iter().flat_map(|it| phone_terms(it))),
            None => {}
        }
    }
    // An order's name is its number as the shop writes it. Any other name is no identifier.
    let own_name = own_name.filter(|name| has_order_number || name.starts_with('#'));
    // Shopify's `number` counts from 1, so order #2042 has the number 1042.
    let own_number = own_number.filter(|_| !has_order_number);
    let own = [own_name, own_number].into_iter().flatten();
    terms.extend(own.filter_map(|it| term(&it)));
    has_id
}

/// Of a string or a number.
fn text(value: &[u8]) -> Option<Cow<'_, str>> {
    if value.starts_with(b"{") || value.starts_with(b"[") {
        return None;
    }
    Json(str::from_utf8(value).ok()?).text()
}

/// Without its `#`, its case or the start of a global id.
pub fn term(value: &str) -> Option<String> {
    let value = value.trim().trim_start_matches('#').trim_start();
    let local = match value.starts_with("gid://") {
        true => value.rsplit('/').next()?,
        false => value,
    };
    (!local.is_empty()).then(|| local.to_lowercase())
}

/// The number with its country code and without, so that either finds the other.
pub fn phone_terms(phone: &str) -> impl Iterator<Item = String> + use<> {
    // Without what comes before it, such as `whatsapp:`, or after it, such as `ext. 12`.
    let start = phone.trim_start_matches(|c: char| c != '+' && !c.is_ascii_digit());
    let number = start.split(char::is_alphabetic).next().unwrap_or(start);
    let forms = [phone_digits(number), without_country(number)];
    forms.into_iter().flatten()
}

/// All that someone may mean by what they typed.
pub fn terms_of_query(typed: &str) -> Vec<String> {
    // Apps put marks of direction around what is copied from them.
    let is_invisible = |c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}');
    let visible = typed.replace(is_invisible, "");
    let typed = visible.trim();
    let mut terms = Vec::from_iter(term(typed));
    // As a list names it: `order #1042`.
    if let Some((noun, id)) = typed.split_once(' ')
        && NOUNS.contains(&&*noun.to_lowercase())
    {
        terms.extend(term(id));
    }
    let is_of_phone =
        |c: char| c.is_ascii_digit() || c.is_whitespace() || "+-\u{2011}\u{2013}()./".contains(c);
    if typed.chars().all(is_of_phone) {
        terms.extend(phone_terms(typed));
        // North Americans write their country code without its plus.
        let digits = typed.replace(|c: char| !c.is_ascii_digit(), "");
        if digits.len() == 11 && digits.starts_with('1') {
            terms.extend(without_country(&format!("+{digits}")));
        }
    }
    terms
}

/// `order #1042` or `product 632910392`, for the entity with this key.
pub fn record_name(key: &str, body: &Body) -> String {
    let Some((kind, id)) = key.rsplit_once('/') else {
        return key.into();
    };
    let mut numbers = ["name", "order_number", "number"].into_iter();
    let number = numbers.find_map(|name| text_of(body.get(name)));
    let noun = singular(kind).replace(['_', '/'], " ");
    match number.filter(|_| matches!(kind, "orders" | "draft_orders")) {
        Some(number) if number.bytes().all(|it| it.is_ascii_digit()) => format!("{noun} #{number}"),
        Some(name) => format!("{noun} {name}"),
        None => match text_of(body.get("order_id")).filter(|order| order != id) {
            Some(order) => format!("{noun} {id} of order {order}"),
            None => format!("{noun} {id}"),
        },
    }
}

fn singular(kind: &str) -> String {
    if let Some(stem) = kind.strip_suffix("ies") {
        return format!("{stem}y");
    }
    let stem = kind.strip_suffix("es");
    let stem = stem.filter(|stem| stem.ends_with("ss") || stem.ends_with("ch"));
    stem.or(kind.strip_suffix('s')).unwrap_or(kind).into()
}

fn text_of(value: Option<Json>) -> Option<String> {
    Some(value?.text()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(body: &'static str, typed: &str) -> bool {
        let mut terms = Vec::new();
        add_terms(&Body::new(body), &mut terms);
        terms_of_query(typed).iter().any(|it| terms.contains(it))
    }

    #[test]
    fn a_body_is_found_however_its_identifiers_are_typed() {
        let order = r##"{"id": 820982911946154508, "name": "#EU1042", "order_number": 1042, "number": 42, "total": 7,
            "customer": {"id": 5, "email": "Ada@Example.com"}, "line_items": [{"id": 99}],
            "shipping_address": {"name": "Ada", "phone": "+44 7700 900123"}}"##;
        for typed in [
            "1042",
            " #1042",
            "# 1042",
            "Order #1042",
            "\u{202a}+44\u{a0}7700\u{a0}900123\u{202c}",
            "eu1042",
            "gid://shopify/Order/820982911946154508",
            "ADA@example.COM",
            "5",
            "07700 900123",
            "0044 (7700) 900-123",
        ] {
            assert!(finds(order, typed), "{typed}");
        }
        for typed in ["7", "42", "99", "Ada", "104", "#", "900123"] {
            assert!(!finds(order, typed), "{typed}");
        }
        assert!(finds(r#"{"id": 3, "order_id": 8}"#, "8"));
        let stripe = r#"{"data": {"object": {"customer": "cus_A1", "billing_details": {"email": "a@b.c"}}}}"#;
        assert!(finds(stripe, "cus_A1") && finds(stripe, "a@b.c"));
        assert!(finds(
            r#"{"phone": "(613) 555-0142 ext. 12"}"#,
            "1-613-555-0142"
        ));
        assert!(finds("From=%2B15551234567&Body=hi", "(555) 123-4567"));
    }

    #[test]
    fn a_record_is_named_as_its_owner_knows_it() {
        for (key, body, name) in [
            ("orders/7", r##"{"name": "#1042"}"##, "order #1042"),
            ("orders/7", r#"{"number": "88"}"#, "order #88"),
            ("orders/7", "{}", "order 7"),
            ("refunds/9", r#"{"order_id": 7}"#, "refund 9 of order 7"),
            ("companies/7", r#"{"name": "Acme"}"#, "company 7"),
            ("checkout/sessions/cs_1", "{}", "checkout session cs_1"),
            ("addresses/7", "{}", "address 7"),
            ("MUG-1", "{}", "MUG-1"),
        ] {
            assert_eq!(record_name(key, &Body::new(body)), name);
        }
    }
}
