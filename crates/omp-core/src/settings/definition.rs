//! What the schema says of one setting.

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::marker::PhantomData;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Boolean,
    Number,
    Text,
    Choice(&'static [&'static str]),
    List,
    Record,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::Text => "string",
            Self::Choice(_) => "enum",
            Self::List => "array",
            Self::Record => "record",
        }
    }
}

/// Whether a project's own settings file may set it.
#[derive(Clone, Copy)]
pub enum Scope {
    /// Harmless: any project may.
    Anywhere,
    /// It runs, redirects, spends or loosens something: only a trusted project may.
    Trusted,
    /// A restriction. Given the current value and an untrusted project's, the function returns what may take effect.
    Tightening(fn(&Value, &Value) -> Option<Value>),
}

pub struct Definition {
    pub key: &'static str,
    pub kind: Kind,
    pub scope: Scope,
    pub description: &'static str,
    pub(super) default_json: &'static str,
    pub(super) fits: fn(&Value) -> Result<(), serde_json::Error>,
}

/// A setting whose value is a `T`.
pub struct Setting<T> {
    pub definition: Definition,
    pub(super) value: PhantomData<fn() -> T>,
}

impl<T> Setting<T> {
    pub fn key(&self) -> &'static str {
        self.definition.key
    }
}

pub(super) fn fits<T: DeserializeOwned>(value: &Value) -> Result<(), serde_json::Error> {
    T::deserialize(value).map(drop)
}

impl Definition {
    pub fn default(&self) -> Value {
        serde_json::from_str(self.default_json).expect("a setting's default is JSON")
    }

    /// The setting that `key` names or reaches into, and the name of the record's field if it does the latter.
    pub fn find(key: &str) -> Option<(&'static Self, Option<&str>)> {
        super::definitions().find_map(|definition| match key.strip_prefix(definition.key)? {
            "" => Some((definition, None)),
            rest => Some((definition, Some(rest.strip_prefix('.').filter(|_| definition.kind == Kind::Record)?))),
        })
    }

    /// The keys on the way to `key`. A record's field is one key, dots and all.
    pub(super) fn path_of(key: &str) -> Vec<&str> {
        match Self::find(key) {
            Some((definition, field)) => definition.key.split('.').chain(field).collect(),
            None => key.split('.').collect(),
        }
    }

    /// Checks a value from a file. What is plainly meant (`"true"`, `Yolo `, one item for a list) is put right.
    pub fn check(&self, value: Value) -> Result<Value> {
        let key = self.key;
        let value = match (self.kind, value) {
            (Kind::Choice(_) | Kind::Text, value @ (Value::Number(_) | Value::Bool(_))) => {
                self.parse(&value.to_string())?
            }
            (Kind::Boolean | Kind::Number | Kind::Choice(_), Value::String(text)) => self.parse(&text)?,
            (Kind::List, Value::String(text)) => Value::Array(vec![text.into()]),
            (_, value) => value,
        };
        (self.fits)(&value).map_err(|error| anyhow::anyhow!("`{key}` has the wrong form: {error}"))?;
        Ok(value)
    }

    /// Reads a value as it is typed on a command line.
    pub fn parse(&self, text: &str) -> Result<Value> {
        let (key, word) = (self.key, text.trim().to_ascii_lowercase());
        Ok(match self.kind {
            Kind::Text => text.into(),
            Kind::Boolean => match word.as_str() {
                "true" | "yes" | "on" | "1" => true.into(),
                "false" | "no" | "off" | "0" => false.into(),
                _ => bail!("`{key}` takes true or false, not `{text}`"),
            },
            Kind::Number => {
                Value::Number(word.parse().ok().with_context(|| format!("`{key}` takes a number, not `{text}`"))?)
            }
            Kind::Choice(choices) => match choices.iter().find(|choice| choice.eq_ignore_ascii_case(&word)) {
                Some(choice) => (*choice).into(),
                None => bail!("`{key}` takes one of {}, not `{text}`", choices.join(", ")),
            },
            Kind::List if !word.starts_with('[') => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
            }
            Kind::List | Kind::Record => crate::yaml::parse(text).with_context(|| format!("`{key}` takes JSON"))?,
        })
    }
}

/// Defines settings: `NAME: Type = "key", kind, "default as JSON", scope, "description";`
macro_rules! settings {
    ($($name:ident: $type:ty = $key:literal, $kind:expr, $default:literal, $scope:expr, $description:literal;)*) => {
        #[allow(unused_imports)]
        use $crate::settings::{Kind::*, Scope::*};
        $(
            #[doc = $description]
            pub static $name: $crate::settings::Setting<$type> = $crate::settings::Setting {
                definition: $crate::settings::Definition {
                    key: $key,
                    kind: $kind,
                    scope: $scope,
                    description: $description,
                    default_json: $default,
                    fits: $crate::settings::definition::fits::<$type>,
                },
                value: std::marker::PhantomData,
            };
        )*
        pub(super) static DEFINITIONS: &[&$crate::settings::Definition] = &[$(&$name.definition),*];
    };
}
pub(super) use settings;
