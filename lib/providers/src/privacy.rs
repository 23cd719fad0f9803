//! Whom a body is about, and whom Shopify asks to have forgotten.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};

use crate::{Body, Json, readable};

pub const CUSTOMER: &str = "customer";
pub const ORDER: &str = "order";
/// Outside JSON, a shorter word or number is too likely to be something else.
const SHORTEST_WORD: usize = 6;
/// Fewer digits are not a whole phone number.
const SHORTEST_PHONE: usize = 7;

/// Calls `found` with [`CUSTOMER`] and each customer id, email address or phone number in a body,
/// and with [`ORDER`] and each order id.
pub fn mentions(topic: &str, body: &Body, mut found: impl FnMut(&'static str, &str)) {
    let top = Place {
        parent: "",
        key: subject_of(topic),
        found: &mut found,
    };
    let mut parser = serde_json::Deserializer::from_str(body.text().unwrap_or_default());
    let parsed = top.deserialize(&mut parser).and_then(|()| parser.end());
    // A form's names do not nest, so they do not say whose id a value is.
    if parsed.is_ok() && readable::form_fields(body.bytes()).is_none() {
        return;
    }
    // XML has its ids between other characters.
    let words = body
        .bytes()
        .split(|byte| !(byte.is_ascii_alphanumeric() || b"@._+-".contains(byte)));
    for word in words
        .filter(|word| word.len() >= SHORTEST_WORD)
        .flat_map(str::from_utf8)
    {
        found(CUSTOMER, word);
        found(ORDER, word);
    }
}

/// What a body's own `id` names.
fn subject_of(topic: &str) -> &'static str {
    match topic.split(['/', '.']).next().unwrap_or_default() {
        "customer" | "customers" | "customers_marketing_consent" => CUSTOMER,
        "order" | "orders" => ORDER,
        _ => "",
    }
}

/// The id, email address and phone number in a customer's own record, as [`mentions`] gives them.
/// Any one of them leads to the others.
pub fn own_identifiers(topic: &str, body: &Body) -> Vec<String> {
    let record = match body.get(CUSTOMER) {
        Some(wrapped) => Some(wrapped),
        None => body.json(),
    };
    record
        .filter(|_| subject_of(topic) == CUSTOMER)
        .map(identifiers)
        .unwrap_or_default()
}

fn identifiers(customer: Json) -> Vec<String> {
    let [id, email, phone] = customer.pick(["id", "email", "phone"]);
    let plain = [id, email].into_iter().flatten().filter_map(Json::text);
    let mut all: Vec<String> = plain.map(Into::into).collect();
    if let Some(phone) = phone.and_then(Json::text) {
        all.extend(phone_digits(&phone));
        all.extend(without_country(&phone));
    }
    all
}

/// `+` and the digits, less the zeros that dialling puts before them.
pub(crate) fn phone_digits(phone: &str) -> Option<String> {
    let digits: String = phone.chars().filter(char::is_ascii_digit).collect();
    let digits = digits.trim_start_matches('0');
    (digits.len() >= SHORTEST_PHONE).then(|| format!("+{digits}"))
}

/// An international number as people write it in an address.
pub(crate) fn without_country(phone: &str) -> Option<String> {
    let number = phone_digits(phone.strip_prefix('+')?)?;
    let code_length = match number[1..3].parse::<u8>().ok()? {
        10..=19 | 70..=79 => 1,
        20 | 27 | 30..=34 | 36 | 39..=41 | 43..=49 | 51..=58 | 60..=66 => 2,
        81 | 82 | 84 | 86 | 90..=95 | 98 => 2,
        _ => 3,
    };
    phone_digits(&number[1 + code_length..])
}

/// Where a value stands: under `key`, in the object under `parent`.
struct Place<'a, F> {
    parent: &'a str,
    key: &'a str,
    found: &'a mut F,
}

impl<F: FnMut(&'static str, &str)> Place<'_, F> {
    fn value(self, text: &str) {
        let Self { parent, key, found } = self;
        for (noun, global) in [
            (CUSTOMER, "gid://shopify/Customer/"),
            (ORDER, "gid://shopify/Order/"),
        ] {
            let names_id = |name: &str| {
                let owner = name.strip_suffix("_id").or(name.strip_suffix("Id"));
                owner.is_some_and(|it| it.ends_with(noun))
            };
            if let Some(id) = text.strip_prefix(global) {
                found(noun, id);
            } else if key == noun
                || (parent, key) == (noun, "id")
                || names_id(key)
                || names_id(parent)
            {
                found(noun, text);
            }
        }
        if text.len() <= 254 && (text.contains('@') || text.starts_with("cus_")) {
            found(CUSTOMER, text);
        }
        if (key.contains("phone") || key.contains("Phone"))
            && let Some(number) = phone_digits(text)
        {
            found(CUSTOMER, &number);
        }
    }
}

impl<'de, F: FnMut(&'static str, &str)> DeserializeSeed<'de> for Place<'_, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de, F: FnMut(&'static str, &str)> Visitor<'de> for Place<'_, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            map.next_value_seed(Place {
                parent: self.key,
                key: &key,
                found: self.found,
            })?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { parent, key, found } = self;
        while items
            .next_element_seed(Place { parent, key, found })?
            .is_some()
        {}
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        self.value(text);
        Ok(())
    }

    fn visit_u64<E>(self, number: u64) -> Result<(), E> {
        self.value(&number.to_string());
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }
}

/// The body of Shopify's `customers/redact` or `shop/redact`.
#[derive(Debug, PartialEq, Eq)]
pub struct Redaction {
    pub shop: String,
    /// What identifies the customer, as in [`mentions`]. `None` is the whole shop.
    pub customer: Option<Vec<(&'static str, String)>>,
}

impl Redaction {
    /// The topic is not signed, so only the body's exact shape tells these from each other, from
    /// `customers/data_request` and from any other body that names a shop.
    pub fn read(body: &Body) -> Option<Self> {
        let has_only = |keys: &[&str]| body.members().all(|(key, _)| keys.contains(&&*key));
        let shop = body
            .get("shop_id")
            .and(body.get("shop_domain"))?
            .text()?
            .into();
        if has_only(&["shop_id", "shop_domain"]) {
            return Some(Self {
                shop,
                customer: None,
            });
        }
        if !has_only(&["shop_id", "shop_domain", "customer", "orders_to_redact"]) {
            return None;
        }
        let own = identifiers(body.get("customer")?)
            .into_iter()
            .map(|it| (CUSTOMER, it));
        let orders = body
            .get("orders_to_redact")
            .and_then(Json::items)
            .into_iter()
            .flatten()
            .filter_map(|it| Some((ORDER, it.text()?.into())));
        Some(Self {
            shop,
            customer: Some(own.chain(orders).collect()),
        })
    }
}
