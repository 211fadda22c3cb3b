//! What a tab's events have told: its logs, whether it is loading, and which references still hold.

use omp_core::{json::plain, text::one_line};
use serde_json::Value;
use std::collections::{HashMap, VecDeque};

const KEPT_ENTRIES: usize = 200;
const ENTRY_CHARS: usize = 500;

#[derive(Default)]
pub struct Journal {
    main_frame: String,
    pub accepts_dialogs: bool,
    pub is_loading: bool,
    pub console: VecDeque<String>,
    /// Dialogs and uncaught errors that the model has not been told of.
    pub news: VecDeque<String>,
    requests: VecDeque<Request>,
    /// The number of each element's reference, by the browser's id for it.
    references: HashMap<u64, u64>,
    /// No number is given twice, so a reference from an earlier page never names an element of this one.
    last_reference: u64,
}

struct Request {
    id: String,
    line: String,
    outcome: Option<String>,
}

fn push<T>(log: &mut VecDeque<T>, entry: T) {
    if log.len() == KEPT_ENTRIES {
        log.pop_front();
    }
    log.push_back(entry);
}

/// A JavaScript value that the browser describes.
pub fn describe(object: &Value) -> String {
    if let Some(properties) = object["preview"]["properties"].as_array().filter(|_| object["subtype"] != "error") {
        let pair = |property: &Value| format!("{}: {}", plain(&property["name"]), plain(&property["value"]));
        return format!("{{{}}}", properties.iter().map(pair).collect::<Vec<_>>().join(", "));
    }
    match object.get("value") {
        Some(Value::Null) => "null".to_owned(),
        value => plain(value.or(object.get("description")).unwrap_or(&object["type"])),
    }
}

/// The message of the protocol's `ExceptionDetails`.
pub fn exception(details: &Value) -> String {
    details.get("exception").map_or_else(|| plain(&details["text"]), describe)
}

impl Journal {
    pub fn new(main_frame: &str) -> Self {
        Self { main_frame: main_frame.to_owned(), ..Self::default() }
    }

    /// Takes in an event. If it opens a dialog, returns whether to accept that.
    pub fn note(&mut self, method: &str, event: &Value) -> Option<bool> {
        let in_main_frame = event["frameId"] == self.main_frame;
        match method {
            "Page.frameStartedLoading" if in_main_frame => self.is_loading = true,
            "Page.frameRequestedNavigation" if in_main_frame && event["disposition"] == "currentTab" => {
                self.is_loading = true;
            }
            "Page.frameStoppedLoading" if in_main_frame => self.is_loading = false,
            "Page.frameNavigated" if event["frame"]["id"] == self.main_frame => self.references.clear(),
            "Page.javascriptDialogOpening" => {
                let accept = self.accepts_dialogs || event["type"] == "alert";
                let answer = if accept { "accepted" } else { "dismissed; dialogs=accept would accept it" };
                self.announce(&format!("{} dialog ({answer}): {}", plain(&event["type"]), plain(&event["message"])));
                return Some(accept);
            }
            "Runtime.exceptionThrown" => self.announce(&format!("uncaught: {}", exception(&event["exceptionDetails"]))),
            "Runtime.consoleAPICalled" => {
                let words: Vec<_> = event["args"].as_array()?.iter().map(describe).collect();
                self.log(&format!("{}: {}", plain(&event["type"]), words.join(" ")));
            }
            "Log.entryAdded" => {
                let [level, text, url] = ["level", "text", "url"].map(|name| plain(&event["entry"][name]));
                self.log(&format!("{level}: {text} {url}"));
            }
            "Network.requestWillBeSent" => {
                // A redirect goes on under the same id.
                if let Some(redirect) = event.get("redirectResponse") {
                    self.conclude(event, &redirect["status"]);
                }
                let [verb, url] = ["method", "url"].map(|name| plain(&event["request"][name]));
                let line = one_line(&format!("{verb} {url}"), ENTRY_CHARS);
                if !url.starts_with("data:") {
                    push(&mut self.requests, Request { id: plain(&event["requestId"]), line, outcome: None });
                }
            }
            "Network.responseReceived" => self.conclude(event, &event["response"]["status"]),
            "Network.loadingFailed" => self.conclude(event, &event["errorText"]),
            _ => {}
        }
        None
    }

    fn log(&mut self, entry: &str) {
        push(&mut self.console, one_line(entry, ENTRY_CHARS));
    }

    fn announce(&mut self, entry: &str) {
        self.log(entry);
        push(&mut self.news, one_line(entry, ENTRY_CHARS));
    }

    fn conclude(&mut self, event: &Value, outcome: &Value) {
        if let Some(request) = self.requests.iter_mut().rfind(|request| event["requestId"] == request.id) {
            request.outcome.get_or_insert_with(|| plain(outcome));
        }
    }

    /// A line for each request. Those that are still waiting stay for the next time.
    pub fn take_requests(&mut self) -> Vec<String> {
        let show = |request: &Request| format!("{} {}", request.outcome.as_deref().unwrap_or("pending"), request.line);
        let lines = self.requests.iter().map(show).collect();
        self.requests.retain(|request| request.outcome.is_none());
        lines
    }

    pub fn reference_to(&mut self, node: u64) -> u64 {
        *self.references.entry(node).or_insert_with(|| {
            self.last_reference += 1;
            self.last_reference
        })
    }

    pub fn node_of(&self, reference: u64) -> Option<u64> {
        self.references.iter().find(|(_, number)| **number == reference).map(|(node, _)| *node)
    }
}
