//! Goes through an object's members several times as fast as a parser, since it checks nothing and
//! leaps over what is nested. On text that is not JSON it stops, or yields nonsense.

use memchr::{memchr_iter, memchr2, memchr3};

/// Each member's name, as it is spelt between its quotes, and the text of its value.
pub fn members(object: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut rest = object;
    let mut separator = b'{';
    std::iter::from_fn(move || {
        let name = value_after(separator, &mut rest)?;
        let value = value_after(b':', &mut rest)?;
        separator = b',';
        Some((name.strip_prefix(b"\"")?.strip_suffix(b"\"")?, value))
    })
}

/// Splits a separator, and the value that follows it, off the text.
fn value_after<'a>(separator: u8, rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let text = rest.trim_ascii_start().strip_prefix(&[separator])?;
    let text = text.trim_ascii_start();
    let length = match text.first()? {
        b'"' => string_length(text)?,
        b'{' => nested_length(text, b'{', b'}')?,
        b'[' => nested_length(text, b'[', b']')?,
        _ => text.iter().position(|byte| matches!(byte, b',' | b'}'))?,
    };
    let (value, after) = text.split_at(length);
    *rest = after;
    Some(value.trim_ascii_end())
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// It stops only at brackets and escapes. The number of quotes passed tells if it is in a string.
fn nested_length(text: &[u8], open: u8, close: u8) -> Option<usize> {
    let (mut at, mut depth, mut is_in_string) = (0, 0, false);
    loop {
        let stop = at + memchr3(open, close, b'\\', text.get(at..)?)?;
        is_in_string ^= memchr_iter(b'"', &text[at..stop]).count() % 2 == 1;
        at = stop + 1;
        match text[stop] {
            b'\\' => at += 1,
            _ if is_in_string => {}
            byte if byte == open => depth += 1,
            _ if depth == 1 => return Some(at),
            _ => depth -= 1,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::scan;

    #[test]
    fn it_finds_what_a_parser_finds_and_survives_any_cut() {
        let text = r#" { "a" : [1, "]\"[", {"b": ["\\"]}], "c\"":{"d":"}{", "e":{}} ,
            "f": "\\", "g": -1.5e3 , "h": [], "i":null } "#;
        let mut parsed = Vec::new();
        scan(text, |name, value| {
            parsed.push((&name.as_bytes()[1..name.len() - 1], value.as_bytes()));
        })
        .unwrap();
        assert_eq!(Vec::from_iter(members(text.as_bytes())), parsed);
        for cut in 0..text.len() {
            assert!(parsed.starts_with(&Vec::from_iter(members(&text.as_bytes()[..cut]))));
        }
    }
}
