//! The built-in providers, each read from its file in `crds/presets`.

use hookline_crds::{CustomSpec, Provider};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::records::RecordRule;
use crate::{Profile, Sample, Sensitive};

type Fields = Map<String, Value>;

/// One provider's file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Preset {
    /// What goes into `secretRefs`.
    pub secret: String,
    /// What it was checked against.
    pub basis: String,
    /// What else a user must know.
    pub notes: Option<String>,
    /// The preset that supplies the fields that `custom` leaves out, and `otherHeaders`.
    like: Option<Provider>,
    custom: Fields,
    /// What differs where the provider uses a second family of header names.
    other_headers: Option<Fields>,
    /// What differs under `signatureScheme: Legacy`.
    legacy: Option<Fields>,
    /// Of times that have no offset.
    time_zone: Option<String>,
    sample: Sample,
    /// The fields that are masked for support. Without any, support sees no body.
    #[serde(default)]
    sensitive: Vec<String>,
}

/// A mistake in a file is caught by the tests, which build every preset. So these panic.
impl Preset {
    /// `None` for `Custom`.
    pub fn of(provider: Provider) -> Option<Self> {
        let read = serde_yaml::from_str(provider.preset()?);
        let mut preset: Self = read.unwrap_or_else(|error| panic!("{provider:?}: {error}"));
        if let Some(mut model) = preset.like.and_then(Self::of) {
            model.custom.extend(preset.custom);
            preset.custom = model.custom;
            preset.other_headers = preset.other_headers.or(model.other_headers);
        }
        Some(preset)
    }

    pub fn spec(&self) -> CustomSpec {
        self.spec_with(&Fields::new())
    }

    fn spec_with(&self, changes: &Fields) -> CustomSpec {
        let mut fields = self.custom.clone();
        fields.extend(changes.clone());
        let unknown = |field: serde_ignored::Path| panic!("a preset has the unknown field {field}");
        serde_ignored::deserialize(Value::Object(fields), unknown)
            .expect("a preset is a custom block")
    }

    fn build(&self, provider: Provider, spec: &CustomSpec) -> Profile {
        let other = self.other_headers.as_ref().map(|it| self.spec_with(it));
        let built = Profile::in_dialects(spec, other.as_ref());
        let profile = built.unwrap_or_else(|error| panic!("{provider:?}: {error}"));
        let zone = self.time_zone.as_deref().map(TimeZone::get);
        let mut sensitive = Sensitive::default();
        for path in &self.sensitive {
            sensitive.add(path).expect("a preset's paths are valid");
        }
        Profile {
            provider,
            sensitive,
            record: RecordRule::in_code(provider).or(profile.record),
            zone: zone.map_or(TimeZone::UTC, |zone| zone.expect("a known time zone")),
            sample: self.sample.clone(),
            ..profile
        }
    }
}

/// A provider in its current signature scheme. `None` for `Custom`.
pub fn of(provider: Provider) -> Option<Profile> {
    let preset = Preset::of(provider)?;
    Some(preset.build(provider, &preset.spec()))
}

/// A provider in its older scheme, if it has one.
pub fn legacy(provider: Provider) -> Option<Profile> {
    let preset = Preset::of(provider)?;
    Some(preset.build(provider, &preset.spec_with(preset.legacy.as_ref()?)))
}

/// The scheme by which Hookline signs its own deliveries.
pub fn standard_webhooks() -> Profile {
    of(Provider::StandardWebhooks).expect("it is a preset")
}
