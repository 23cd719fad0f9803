//! The fields of a body that only some roles may see, and the body without them.

use crate::json::scan;
use crate::{Body, Json};

/// What stands in for a value that the reader may not see.
pub const MASK: &str = "[masked]";
/// Whatever lies deeper is masked unread.
const DEEPEST: usize = 32;

/// Paths such as `note` and `customer.*_name`. Each matches at any depth, and in any list.
#[derive(Clone, Debug, Default)]
pub struct Sensitive {
    paths: Vec<Vec<String>>,
}

/// One step down from the top of a body.
enum Step {
    Field(String),
    /// A path may name it, by its number or by `*`, or pass over it.
    Item(String),
}

impl Sensitive {
    pub fn add(&mut self, path: &str) -> Result<(), &'static str> {
        let is_odd = |c: char| "[]$/,".contains(c) || c.is_control();
        let steps = Vec::from_iter(path.split('.').map(plain));
        if path.contains(is_odd) || steps.iter().any(|it| it.is_empty() || it.contains("**")) {
            return Err("must be field names joined by dots, such as line_items.properties");
        }
        // Rules call the whole payload `body`, and it may also have a field of that name.
        if steps.len() > 1 && steps[0] == "body" {
            self.paths.push(steps[1..].to_vec());
        }
        self.paths.push(steps);
        Ok(())
    }

    /// Whether the value at this dotted path is masked.
    pub fn covers(&self, path: &str) -> bool {
        self.descend(&mut Vec::new(), path)
    }

    /// The body as JSON, with [`MASK`] for each sensitive value. `None` if nothing says what is
    /// sensitive in it: there are no paths, or it has no fields.
    pub fn mask(&self, body: &Body) -> Option<String> {
        let (document, text) = (body.json()?, body.text()?);
        if self.paths.is_empty() || !text.starts_with(['{', '[']) {
            return None;
        }
        let mut hidden = Vec::new();
        self.find(document, &mut Vec::new(), &mut hidden);

        let (mut masked, mut copied) = (String::new(), 0);
        for value in hidden.into_iter().filter(|it| it.raw() != "null") {
            let range = value.range_in(text);
            masked.extend([&text[copied..range.start], "\"", MASK, "\""]);
            copied = range.end;
        }
        Some(masked + &text[copied..])
    }

    /// Adds what is to be masked of a value, in the order of the text.
    fn find<'a>(&self, value: Json<'a>, place: &mut Vec<Step>, hidden: &mut Vec<Json<'a>>) {
        let Some(parts) = parts_of(value).filter(|_| place.len() < DEEPEST) else {
            return hidden.push(value);
        };
        let depth = place.len();
        for (name, part) in parts {
            match self.descend(place, &name) {
                true => hidden.push(part),
                false => self.find(part, place, hidden),
            }
            place.truncate(depth);
        }
    }

    /// Adds a name's steps, of which a form's `data[email]` has two. Returns whether a path ends at one.
    fn descend(&self, place: &mut Vec<Step>, name: &str) -> bool {
        for step in name.split(['.', '[', ']']).filter(|it| !it.is_empty()) {
            place.push(match step.bytes().all(|byte| byte.is_ascii_digit()) {
                true => Step::Item(step.into()),
                false => Step::Field(plain(step)),
            });
            if self.paths.iter().any(|path| ends_with(place, path)) {
                return true;
            }
        }
        false
    }
}

/// The members or items of a value, by name or number. `None` if it must be masked whatever its
/// place, since an email address turns up in all kinds of free text.
fn parts_of(value: Json<'_>) -> Option<Vec<(String, Json<'_>)>> {
    let mut parts = Vec::new();
    match value.raw().as_bytes()[0] {
        b'"' if has_email_address(&value.as_str()?) => return None,
        b'[' => {
            let items = value.items()?.into_iter().enumerate();
            parts.extend(items.map(|(index, item)| (index.to_string(), item)));
        }
        b'{' => {
            let mut members = Vec::new();
            scan(value.raw(), |name, member| members.push((name, member)))?;
            for (name, member) in members {
                let name = Json(name).as_str().filter(|it| !has_email_address(it))?;
                parts.push((name.into_owned(), Json(member)));
            }
        }
        _ => {}
    }
    Some(parts)
}

fn has_email_address(text: &str) -> bool {
    let after_signs = text.split('@').skip(1).chain(text.split("%40").skip(1));
    let mut hosts = after_signs.filter_map(|it| it.split([' ', '/']).next());
    hosts.any(|host| host.contains('.'))
}

/// So `first_name` also stands for `firstName`.
fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

fn ends_with(place: &[Step], path: &[String]) -> bool {
    let Some((wanted, path_above)) = path.split_last() else {
        return true;
    };
    let Some((step, place_above)) = place.split_last() else {
        return false;
    };
    let (Step::Field(name) | Step::Item(name)) = step;
    fits(name, wanted) && ends_with(place_above, path_above)
        || matches!(step, Step::Item(_)) && ends_with(place_above, path)
}

/// In the pattern, `*` stands for any letters.
fn fits(name: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return name == pattern;
    };
    let Some(mut name) = name.strip_prefix(start) else {
        return false;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    for piece in middle.split('*').filter(|it| !it.is_empty()) {
        match name.split_once(piece) {
            Some((_, after)) => name = after,
            None => return false,
        }
    }
    name.ends_with(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn masked(paths: &[&str], body: &str) -> Option<String> {
        let mut sensitive = Sensitive::default();
        paths.iter().for_each(|path| sensitive.add(path).unwrap());
        sensitive.mask(&Body::new(body.to_owned()))
    }

    #[test]
    fn a_path_masks_its_field_however_the_body_spells_it() {
        let deep = format!("{}\"SECRET\"{}", "[".repeat(100), "]".repeat(100));
        for (path, body) in [
            ("note", r#"{"note": "SECRET", "note": {"SECRET": 1}}"#),
            ("note", r#"[{"a": [{"n\u006fte": "SECRET"}]}]"#),
            ("body.note", r#"{"Note": "SECRET"}"#),
            ("first_name", r#"{"firstName": "SECRET"}"#),
            ("*address*", r#"{"billing_address1": "SECRET"}"#),
            ("lines.gift", r#"{"lines": [[{"gift": "SECRET"}]]}"#),
            ("lines.*.gift", r#"{"lines": [{"gift": "SECRET"}]}"#),
            ("lines.1.gift", r#"{"lines": [1, {"gift": "SECRET"}]}"#),
            ("data.phone", "data%5Bphone%5D=SECRET&type=x"),
            ("other", r#"{"text": "Paid by SECRET@example.com"}"#),
            ("other", r#"{"by": {"SECRET@example.com": 1}}"#),
            ("other", &deep),
        ] {
            let masked = masked(&[path], body).unwrap();
            assert!(!masked.contains("SECRET"), "{path}: {masked}");
            assert!(Body::new(masked).json().is_some(), "{path}");
        }
    }

    #[test]
    fn the_rest_stays_as_it_was_sent() {
        let body =
            r#"{"id": 18446744073709551616, "name": "a", "buyer": {"name": "b"}, "phone": null}"#;
        let masked = masked(&["buyer.name", "phone"], body).unwrap();
        assert_eq!(masked, body.replace(r#""b""#, r#""[masked]""#));
    }

    #[test]
    fn nothing_is_shown_without_paths_or_without_fields() {
        assert_eq!(masked(&[], "{}"), None);
        for body in ["<note>x</note>", r#""x""#, r#"{"note": "x"#, ""] {
            assert_eq!(masked(&["note"], body), None, "{body}");
        }
        for path in ["", "a..b", "lines[].gift", "$.note", "**.note", "a,b"] {
            assert!(Sensitive::default().add(path).is_err(), "{path}");
        }
    }
}
