//! Signed Shopify orders, ready for the wire. Each carries its serial number, by which the sink knows it.

use crate::load::Load;
use hookline_tests::Webhook;
use memchr::memmem::Finder;
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use std::{fmt::Write, sync::LazyLock};

/// The one that the bare relay has built in.
pub const SECRET: &str = "referee-secret";

pub fn request(load: &Load, serial: usize) -> Vec<u8> {
    let mut random = SmallRng::seed_from_u64(serial as u64);
    let entity = 5_000_000_000_000 + load.entities.map_or(serial, |entities| serial % entities);
    let shop = random.random_range(load.shops.clone());
    let mut body = order(entity, serial, load.bytes, &mut random);
    if load.names_buyers {
        let buyer = format!(r#""order_number":{serial},"email":"buyer{serial}@example.com","#);
        body.insert_str(1, &buyer);
    }
    let webhook = Webhook::bare("/webhooks/shopify", body)
        .id(&format!("{:032x}", random.random::<u128>()))
        .header(
            "x-shopify-event-id",
            &format!("{:032x}", random.random::<u128>()),
        )
        .header("x-shopify-api-version", "2026-10")
        .topic(load.topic)
        .shop(&format!("shop-{shop}.myshopify.com"))
        .signed_with(SECRET);
    [webhook.head().as_bytes(), &webhook.body].concat()
}

/// Keys repeat and values are random, so that it compresses about as well as a real order.
pub fn order(id: usize, serial: usize, bytes: usize, random: &mut SmallRng) -> String {
    const LINE_BYTES: usize = 270;
    let mut order = format!(
        r#"{{"id":{id},"serial":"{serial:08x}","financial_status":"paid","total_price":"19.90","line_items":["#
    );
    while order.len() + LINE_BYTES <= bytes {
        let [line, variant] = random.random::<[u64; 2]>().map(|id| id >> 17);
        let (sku, title, cents) = (
            random.random::<u64>(),
            random.random::<u128>(),
            random.random_range(100..50_000),
        );
        let (quantity, whole, part) = (cents % 5 + 1, cents / 100, cents % 100);
        write!(order, r#"{{"id":{line},"admin_graphql_api_id":"gid://shopify/LineItem/{line}","variant_id":{variant},"#).unwrap();
        write!(
            order,
            r#""sku":"{sku:x}","name":"{title:x}","quantity":{quantity},"requires_shipping":true,"#
        )
        .unwrap();
        write!(order, r#""price_set":{{"shop_money":{{"amount":"{whole}.{part:02}","currency_code":"USD"}}}}}},"#).unwrap();
    }
    format!("{}]}}", order.trim_end_matches(','))
}

pub fn serial(body: &[u8]) -> Option<usize> {
    static FIELD: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""serial":""#));
    static IN_FORM: LazyLock<Finder> = LazyLock::new(|| Finder::new("serial%22%3A%22"));
    let after = |field: &Finder| Some(field.find(body)? + field.needle().len());
    let start = after(&FIELD).or_else(|| after(&IN_FORM))?;
    let digits = body.get(start..)?.get(..8)?;
    usize::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
