//! Writes a request body straight from borrowed data.

use serde::Serialize;
use serde_json::Value;

pub struct Json(pub Vec<u8>);

impl Json {
    fn separate(&mut self) {
        if !matches!(self.0.last(), None | Some(b'{' | b'[' | b':')) {
            self.0.push(b',');
        }
    }

    pub fn value(&mut self, value: impl Serialize) -> &mut Self {
        self.separate();
        serde_json::to_writer(&mut self.0, &value).expect("text and JSON values serialise");
        self
    }

    pub fn values(&mut self, values: impl IntoIterator<Item = impl Serialize>) {
        for value in values {
            self.value(value);
        }
    }

    pub fn key(&mut self, key: &str) -> &mut Self {
        self.value(key).0.push(b':');
        self
    }

    pub fn field(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        self.key(key).value(value)
    }

    pub fn optional(&mut self, key: &str, value: Option<impl Serialize>) -> &mut Self {
        match value {
            Some(value) => self.field(key, value),
            None => self,
        }
    }

    /// Every field of an object that is not null.
    pub fn fields(&mut self, object: &Value) -> &mut Self {
        for (key, value) in object.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            self.field(key, value);
        }
        self
    }

    pub fn object<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> &mut Self {
        self.enclose(*b"{}", fill)
    }

    pub fn array<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> &mut Self {
        self.enclose(*b"[]", fill)
    }

    fn enclose<T>(&mut self, [open, close]: [u8; 2], fill: impl FnOnce(&mut Self) -> T) -> &mut Self {
        self.separate();
        self.0.push(open);
        fill(self);
        self.0.push(close);
        self
    }
}
