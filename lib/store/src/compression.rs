//! How a body is compressed: as an lz4 block, or as a zstd frame.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io;
use zstd::bulk::{Compressor, Decompressor};

/// lz4 is twice as quick. But from about here it leaves rows so long that Postgres cuts them up,
/// which costs more than zstd does.
const ZSTD_FROM: usize = 6 << 10;
const ZSTD_LEVEL: i32 = 1;
/// No lz4 block starts like this: it would refer to bytes before its own start.
const ZSTD_MARK: &[u8] = b"\x28\xb5\x2f\xfd";

// Making one takes longer than a body does.
thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        RefCell::new(Compressor::new(ZSTD_LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn compress(body: &[u8]) -> Vec<u8> {
    if body.len() < ZSTD_FROM {
        return lz4_flex::block::compress(body);
    }
    let frame = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(body));
    let mut frame = frame.expect("it makes room for the worst case");
    frame.shrink_to_fit();
    frame
}

pub fn decompress(stored: &[u8], size: usize) -> io::Result<Vec<u8>> {
    if stored.starts_with(ZSTD_MARK) {
        return DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(stored, size));
    }
    lz4_flex::block::decompress(stored, size).map_err(io::Error::other)
}

/// The same body in the only form that 0.1.0 reads.
pub fn as_lz4(stored: &[u8], size: usize) -> io::Result<Cow<'_, [u8]>> {
    if !stored.starts_with(ZSTD_MARK) {
        return Ok(stored.into());
    }
    let body = decompress(stored, size)?;
    Ok(lz4_flex::block::compress(&body).into())
}
