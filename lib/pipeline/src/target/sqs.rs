//! An SQS target: its queue, its keys, and what a message can hold.

use hookline_crds::{SqsTargetSpec, TargetSpec, ValueFrom};
use sha2::{Digest, Sha256};
use url::Url;

use crate::Secret;
use crate::checker::Checker;

const DEFAULT_REGION: &str = "us-east-1";
/// The body and the attributes together.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_ID_BYTES: usize = 128;
/// A message has ten attributes, and six are Hookline's.
const MAX_HEADERS: usize = 4;

#[derive(Clone)]
pub struct Sqs {
    pub queue_url: Url,
    pub region: String,
    pub is_fifo: bool,
    /// Without them, the identity of the pod's service account is used.
    pub keys: Option<AwsKeys>,
    /// The names of the spec's headers, each of which is an attribute.
    pub headers: Vec<String>,
}

#[derive(Clone)]
pub struct AwsKeys {
    pub id: Secret,
    pub secret: Secret,
    pub session_token: Option<Secret>,
}

impl Sqs {
    /// `at` is the target.
    pub(super) fn compile(spec: &SqsTargetSpec, target: &TargetSpec, at: &Checker) -> Option<Self> {
        let headers = attribute_names(target, &at.at("headers"));
        let keys = keys(spec, &at.at("sqs"));
        let at_url = at.at("sqs.queueUrl");
        let queue_url = at_url.url(&spec.queue_url)?;
        at_url.require(
            !queue_url.path().ends_with('/') && queue_url.query().is_none(),
            "must end in the queue's name, as https://sqs.eu-west-1.amazonaws.com/123456789012/orders does",
        );
        at.at("tls").require(
            target.tls.is_none() || queue_url.scheme() == "https",
            "needs an https:// URL",
        );
        let region = spec.region.as_deref().or(region_of(&queue_url));
        Some(Self {
            region: region.unwrap_or(DEFAULT_REGION).into(),
            is_fifo: spec.is_fifo(),
            queue_url,
            keys,
            headers,
        })
    }

    /// Says why a body cannot be that of a message.
    pub fn check_body(body: &[u8]) -> Result<(), String> {
        const REMEDY: &str = "bodyFormat: CloudEvent carries any bytes";
        if body.is_empty() {
            return Err(format!("SQS takes no empty body; {REMEDY}"));
        }
        Self::check_size(body.len())?;
        let Ok(text) = str::from_utf8(body) else {
            return Err(format!("SQS takes only valid text; {REMEDY}"));
        };
        if is_printable_ascii(body) {
            return Ok(());
        }
        match text.chars().find(|c| !Self::carries(*c)) {
            Some(other) => Err(format!(
                "SQS does not take the character U+{:04X}, which the body holds",
                u32::from(other)
            )),
            None => Ok(()),
        }
    }

    pub fn check_size(bytes: usize) -> Result<(), String> {
        if bytes > MAX_MESSAGE_BYTES {
            return Err(format!(
                "SQS takes no message above 1 MiB, and this one has {bytes} bytes"
            ));
        }
        Ok(())
    }

    /// Whether a body or an attribute may hold the character.
    pub fn carries(character: char) -> bool {
        matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
    }

    /// A deduplication or group id for `text`. Cutting or cleaning it could make two ids one.
    pub fn id(text: &[u8]) -> String {
        let fits = text.len() <= MAX_ID_BYTES && text.iter().all(u8::is_ascii_graphic);
        match fits {
            true => String::from_utf8_lossy(text).into_owned(),
            false => format!("sha256:{}", hex::encode(Sha256::digest(text))),
        }
    }
}

/// Most bodies are. Without an early exit, the compiler tests many bytes at once.
fn is_printable_ascii(body: &[u8]) -> bool {
    let test = |all, byte: &u8| all & (b' '..=b'~').contains(byte);
    body.iter().fold(true, test)
}

/// From `sqs.REGION.…`, which private endpoints have too, or from the older `REGION.queue.…`.
fn region_of(url: &Url) -> Option<&str> {
    let host = url.host_str()?;
    let domains = [
        ".amazonaws.com",
        ".amazonaws.com.cn",
        ".amazonaws.eu",
        ".api.aws",
    ];
    let front = domains.iter().find_map(|it| host.strip_suffix(it))?;
    let labels = Vec::from_iter(front.split('.'));
    labels.windows(2).find_map(|pair| match *pair {
        ["sqs" | "sqs-fips", region] | [region, "queue"] => Some(region),
        _ => None,
    })
}

fn keys(spec: &SqsTargetSpec, at: &Checker) -> Option<AwsKeys> {
    let has_id = spec.access_key_id_from.is_some();
    at.require(
        has_id == spec.secret_access_key_from.is_some(),
        "set accessKeyIdFrom and secretAccessKeyFrom together",
    );
    at.at("sessionTokenFrom").require(
        has_id || spec.session_token_from.is_none(),
        "needs accessKeyIdFrom and secretAccessKeyFrom",
    );
    let read = |field, from: &Option<ValueFrom>| {
        let at = at.at(field);
        let value = at.secret_text(from.as_ref()?)?;
        at.require(
            value.expose().bytes().all(|byte| byte.is_ascii_graphic()),
            "must hold only printable ASCII, without spaces",
        );
        Some(value)
    };
    let id = read("accessKeyIdFrom", &spec.access_key_id_from);
    let secret = read("secretAccessKeyFrom", &spec.secret_access_key_from);
    let session_token = read("sessionTokenFrom", &spec.session_token_from);
    Some(AwsKeys {
        id: id?,
        secret: secret?,
        session_token,
    })
}

fn attribute_names(target: &TargetSpec, at: &Checker) -> Vec<String> {
    at.require(
        target.headers.len() <= MAX_HEADERS,
        "can be at most 4 for sqs: a message has ten attributes, and six are Hookline's",
    );
    at.each(&target.headers, |header, at| {
        let name = header.name.to_ascii_lowercase();
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let is_word = |word: &str| !word.is_empty() && word.chars().all(is_allowed);
        let at = at.at("name");
        at.require(
            name.split('.').all(is_word),
            "must be letters, digits, hyphens, underscores and inner dots for sqs",
        );
        at.require(
            !name.starts_with("aws.") && !name.starts_with("amazon."),
            "must not start with AWS. or Amazon., which SQS keeps for itself",
        );
        Some(name)
    })
}
