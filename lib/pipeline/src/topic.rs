//! Topic patterns, in which `*` stands for any text, slashes included.

use std::fmt;

use crate::manifest::invisible;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicPattern(String);

impl TopicPattern {
    pub fn parse(text: &str) -> Result<Self, String> {
        invisible::refuse(text)?;
        if text.is_empty() || text.trim() != text || text.contains(char::is_control) {
            return Err(format!(
                "{text:?} is not a topic or a pattern such as orders/*"
            ));
        }
        Ok(Self(text.into()))
    }

    pub fn matches(&self, topic: &str) -> bool {
        let Some((start, pattern)) = self.0.split_once('*') else {
            return self.0 == topic;
        };
        let (middle, end) = pattern.rsplit_once('*').unwrap_or(("", pattern));
        let between = topic
            .strip_prefix(start)
            .and_then(|rest| rest.strip_suffix(end));
        between.is_some_and(|between| {
            middle
                .split('*')
                .try_fold(between, |rest, piece| Some(rest.split_once(piece)?.1))
                .is_some()
        })
    }

    /// The same pattern for SQL's `LIKE`, with its default escape character.
    pub fn to_like(&self) -> String {
        self.0
            .replace('\\', r"\\")
            .replace('%', r"\%")
            .replace('_', r"\_")
            .replace('*', "%")
    }
}

impl fmt::Display for TopicPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A list of patterns. An empty one matches every topic.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Topics(pub Vec<TopicPattern>);

impl Topics {
    pub(crate) fn compile(patterns: &[String], at: &crate::checker::Checker) -> Self {
        Self(at.each(patterns, |pattern, at| {
            at.accept(TopicPattern::parse(pattern))
        }))
    }

    pub fn matches(&self, topic: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|pattern| pattern.matches(topic))
    }

    pub fn to_like(&self) -> Vec<String> {
        self.0.iter().map(TopicPattern::to_like).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::fuzz;

    /// SQL's `LIKE`, by its definition.
    fn like(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['%', rest @ ..] => (0..=text.len()).any(|skip| like(rest, &text[skip..])),
            ['_', rest @ ..] => !text.is_empty() && like(rest, &text[1..]),
            ['\\', first, rest @ ..] | [first, rest @ ..] => {
                text.first() == Some(first) && like(rest, &text[1..])
            }
        }
    }

    #[test]
    fn a_star_stands_for_any_text() {
        let matches = |pattern, topic| TopicPattern::parse(pattern).unwrap().matches(topic);
        assert!(
            matches("orders/*", "orders/a/b")
                && matches("*.paid", "invoice.paid")
                && matches("*", "")
        );
        assert!(
            !matches("orders/*", "draft_orders/create")
                && !matches("orders", "orders/paid")
                && !matches("a*a", "a")
        );
        assert!(TopicPattern::parse("orders/* ").is_err() && TopicPattern::parse("a\0").is_err());
    }

    #[test]
    fn patterns_match_as_their_like_form_does() {
        let chars = |text: &str| text.chars().collect::<Vec<_>>();
        let topics: Vec<_> = fuzz(&["a", "b", "é", "%", "_", "\\"], 4)
            .take(100)
            .collect();
        let mut matched = 0;
        for pattern in fuzz(&["a", "b", "é", "*", "*", "%", "_", "\\"], 5)
            .take(500)
            .flat_map(|text| TopicPattern::parse(&text))
        {
            for topic in &topics {
                assert_eq!(
                    pattern.matches(topic),
                    like(&chars(&pattern.to_like()), &chars(topic)),
                    "{pattern} on {topic}"
                );
                matched += usize::from(pattern.matches(topic));
            }
        }
        assert!(matched > 1000);
    }
}
