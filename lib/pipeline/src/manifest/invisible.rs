//! Characters that come along when text is pasted, and make a wrong manifest look right.

use serde_json::Value;

use crate::FieldError;

/// A file that is indented with them has some on every line.
const MOST_LINES: usize = 5;

/// Says where the text has such characters: the first of each line.
pub fn in_text(text: &str) -> Vec<FieldError> {
    let in_line = |(number, line): (usize, &str)| {
        // A byte-order mark is accepted there.
        let characters = line.trim_start_matches('\u{feff}').chars();
        let mut columns = (1..).zip(characters);
        let (column, name) = columns.find_map(|(column, c)| Some((column, describe(c)?)))?;
        let message = format!("line {number} column {column} has {name}");
        Some(FieldError::new("", message))
    };
    let lines = (1..).zip(text.lines());
    lines.filter_map(in_line).take(MOST_LINES).collect()
}

/// Adds to an error that the value of its field has such a character.
pub fn in_field(mut error: FieldError, resource: &Value) -> FieldError {
    let path = error.field.replace(['.', '['], "/").replace(']', "");
    let value = resource.pointer(&format!("/{path}"));
    let text = value.and_then(Value::as_str).unwrap_or_default();
    if let Some(name) = text.chars().find_map(describe)
        && !error.message.contains(&name)
    {
        error.message += &format!("; the value has {name}");
    }
    error
}

/// Refuses text that has one and must match exactly. Control characters are for each field to judge.
pub fn refuse(text: &str) -> Result<(), String> {
    let mut characters = text.chars().filter(|it| !it.is_control());
    match characters.find_map(describe) {
        Some(name) => Err(format!("has {name}")),
        None => Ok(()),
    }
}

fn describe(character: char) -> Option<String> {
    let name = match character {
        ' ' | '\t' | '\n' | '\r' => return None,
        '\u{a0}' | '\u{202f}' => "no-break space",
        '\u{ad}' => "soft hyphen",
        '\u{200b}' => "zero-width space",
        '\u{200c}' => "zero-width non-joiner",
        '\u{200d}' => "zero-width joiner",
        '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            "mark of writing direction"
        }
        '\u{2028}' | '\u{2029}' => "line or paragraph separator",
        '\u{2060}' => "word joiner",
        '\u{feff}' => "byte-order mark",
        _ if character.is_control() => "control character",
        _ if character.is_whitespace() => "typographic space",
        _ => return None,
    };
    let code = u32::from(character);
    Some(format!("an invisible character, U+{code:04X} ({name})"))
}
