//! What is wrong with a manifest, and where.

use std::fmt;

use crate::manifest::invisible;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct FieldError {
    /// A path such as `spec.targets[0].url`. Empty if the error is about the whole file.
    pub field: String,
    pub message: String,
}

impl FieldError {
    pub fn new(field: impl Into<String>, message: impl fmt::Display) -> Self {
        Self {
            field: field.into(),
            message: message.to_string(),
        }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.field {
            "" => f.write_str(&self.message),
            field => write!(f, "{field}: {}", self.message),
        }
    }
}

/// Every error that was found, one to a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(FieldError::to_string).collect::<Vec<_>>().join("\n"))]
pub struct Invalid(pub Vec<FieldError>);

impl From<FieldError> for Invalid {
    fn from(error: FieldError) -> Self {
        Self(vec![error])
    }
}

/// `; did you mean x?` if one of the known words is close to this one, or else nothing.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let Some(other) = closest(word, known) else {
        return String::new();
    };
    match invisible::refuse(other) {
        Ok(()) => format!("; did you mean {other}?"),
        Err(why) => format!("; there is {other}, which {why}"),
    }
}

/// The known word that this one may be a slip for: in any case, with one slip in four letters.
pub fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let length = word.chars().count();
    let slips = match length {
        0..=2 => 0,
        3 => 1,
        _ => (length / 4).min(3),
    };
    let distance = |other: &str| strsim::osa_distance(&word, &other.to_lowercase());
    known
        .into_iter()
        .filter(|other| other.chars().count().abs_diff(length) <= slips)
        .map(|other| (distance(other), other))
        .filter(|(distance, _)| *distance <= slips)
        .min()
        .map(|(_, other)| other)
}

#[cfg(test)]
mod tests {
    use super::closest;

    #[test]
    fn only_a_close_word_is_suggested() {
        let known = ["path", "url", "topics", "maxConcurrency", "x"];
        for (word, meant) in [
            ("URL", Some("url")),
            ("uri", Some("url")),
            ("topic", Some("topics")),
            ("max_concurency", Some("maxConcurrency")),
            ("batch", None),
            ("y", None),
            ("", None),
        ] {
            assert_eq!(closest(word, known), meant, "{word}");
        }
    }
}
