//! Mouse and keyboard, as events that a page cannot tell from a person's.

use crate::tab::{Element, Tab};
use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

/// The named keys with their virtual key codes.
const KEYS: [(&str, u32); 14] = [
    ("Backspace", 8),
    ("Tab", 9),
    ("Enter", 13),
    ("Escape", 27),
    ("Space", 32),
    ("PageUp", 33),
    ("PageDown", 34),
    ("End", 35),
    ("Home", 36),
    ("ArrowLeft", 37),
    ("ArrowUp", 38),
    ("ArrowRight", 39),
    ("ArrowDown", 40),
    ("Delete", 46),
];
const ALT: u32 = 1;
const CONTROL: u32 = 2;
const META: u32 = 4;
const SHIFT: u32 = 8;

/// The key-down event of a chord such as `Control+a`.
fn key_down(chord: &str) -> Result<Value> {
    let (held, name) = chord.rsplit_once('+').filter(|(_, name)| !name.is_empty()).unwrap_or(("", chord));
    let mut modifiers = 0;
    for modifier in held.split('+').filter(|modifier| !modifier.is_empty()) {
        modifiers |= match modifier.to_ascii_lowercase().as_str() {
            "alt" | "option" => ALT,
            "control" | "ctrl" => CONTROL,
            "meta" | "cmd" => META,
            "shift" => SHIFT,
            _ => bail!("`{modifier}` is not one of Control, Shift, Alt and Meta."),
        };
    }
    let (key, text, code, number) = match KEYS.into_iter().find(|(key, _)| key.eq_ignore_ascii_case(name)) {
        Some(("Enter", number)) => ("Enter", "\r", "Enter".to_owned(), number),
        Some(("Space", number)) => (" ", " ", "Space".to_owned(), number),
        Some((key, number)) => (key, "", key.to_owned(), number),
        None => {
            let known = || format!("A key is one character or one of {}.", KEYS.map(|(key, _)| key).join(", "));
            match name.parse::<char>().ok().with_context(known)?.to_ascii_uppercase() {
                letter @ 'A'..='Z' => (name, name, format!("Key{letter}"), u32::from(letter)),
                digit @ '0'..='9' => (name, name, format!("Digit{digit}"), u32::from(digit)),
                _ => (name, name, String::new(), 0),
            }
        }
    };
    let text = if modifiers & !SHIFT == 0 { text } else { "" };
    Ok(json!({
        "type": "keyDown", "key": key, "text": text, "code": code, "windowsVirtualKeyCode": number, "modifiers": modifiers,
    }))
}

impl Tab {
    /// Moves the mouse onto the element, and returns where that is.
    pub async fn hover(&self, element: &Element) -> Result<Value> {
        let point = self.act(element, "point", Value::Null).await?;
        self.call("Input.dispatchMouseEvent", json!({ "type": "mouseMoved", "x": point["x"], "y": point["y"] }))
            .await?;
        Ok(point)
    }

    pub async fn click(&self, element: &Element) -> Result<()> {
        let point = self.hover(element).await?;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event).await?;
        }
        Ok(())
    }

    pub async fn press(&self, chord: &str) -> Result<()> {
        let mut event = key_down(chord)?;
        self.call("Input.dispatchKeyEvent", event.clone()).await?;
        event["type"] = "keyUp".into();
        self.call("Input.dispatchKeyEvent", event).await.map(drop)
    }

    /// Replaces what a field holds.
    pub async fn fill(&self, element: &Element, text: &str) -> Result<()> {
        if self.act(element, "prepare", text.into()).await?["done"] == true {
            return Ok(());
        }
        if text.is_empty() {
            return self.press("Delete").await;
        }
        self.call("Input.insertText", json!({ "text": text })).await.map(drop)
    }
}
