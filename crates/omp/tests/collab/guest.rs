//! A guest that speaks plain HTTP/1.0, whose answers come without chunks.

use omp_testkit::PATIENCE;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Lines, Write},
    net::TcpStream,
};

#[derive(Clone)]
pub struct Link {
    pub address: String,
    pub key: String,
}

pub struct Guest {
    pub status: u16,
    /// Every frame read so far.
    pub seen: Vec<Value>,
    lines: Lines<BufReader<TcpStream>>,
}

impl Link {
    pub fn within(output: &str) -> Self {
        let link = output.split_whitespace().find_map(|word| word.strip_prefix("http://")).expect(output);
        let (address, key) = link.split_once("/#").unwrap();
        Self { address: address.to_owned(), key: key.to_owned() }
    }

    pub fn url(&self) -> String {
        format!("http://{}/#{}", self.address, self.key)
    }

    /// `site` is the `Host` header, and any other, each with its line end.
    pub fn request(&self, endpoint: &str, site: &str, body: &str) -> Guest {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let (key, length) = (&self.key, body.len());
        let request = format!(
            "{endpoint} HTTP/1.0\r\n{site}Authorization: Bearer {key}\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut lines = BufReader::new(stream).lines();
        let status = lines.next().unwrap().unwrap().split(' ').nth(1).unwrap().parse().unwrap();
        Guest { status, seen: Vec::new(), lines }
    }

    fn host_header(&self) -> String {
        format!("Host: {}\r\n", self.address)
    }

    pub fn join(&self) -> Guest {
        self.request("GET /events", &self.host_header(), "")
    }

    pub fn act(&self, action: Value) -> u16 {
        self.request("POST /action", &self.host_header(), &action.to_string()).status
    }

    pub fn prompt(&self, text: &str) -> u16 {
        self.act(json!({ "type": "prompt", "text": text }))
    }

    pub fn answer(&self, dialog: &Value, answer: Value) -> u16 {
        self.act(json!({ "type": "answer", "id": dialog["id"], "answer": answer }))
    }
}

impl Guest {
    pub fn expect(&mut self, check: impl Fn(&Value) -> bool) -> Value {
        let deadline = std::time::Instant::now() + PATIENCE;
        loop {
            assert!(std::time::Instant::now() < deadline, "no such frame in {:?}", self.seen);
            let line = self.lines.next().unwrap_or_else(|| panic!("the stream ended after {:?}", self.seen)).unwrap();
            let Some(data) = line.strip_prefix("data: ") else { continue };
            let frame: Value = serde_json::from_str(data).unwrap();
            self.seen.push(frame.clone());
            if check(&frame) {
                return frame;
            }
        }
    }

    pub fn expect_type(&mut self, kind: &str) -> Value {
        self.expect(|frame| frame["type"] == kind)
    }

    pub fn expect_message(&mut self, text: &str) -> Value {
        self.expect(|frame| frame["type"] == "message" && frame.to_string().contains(text))
    }

    pub fn expect_dialog(&mut self) -> Value {
        self.expect(|frame| frame["dialogs"][0].is_object())["dialogs"][0].clone()
    }

    pub fn has_seen(&self, text: &str) -> bool {
        self.seen.iter().any(|frame| frame.to_string().contains(text))
    }
}
