//! One page of a browser: going places, looking, and running scripts.

use crate::{
    browser::Browser,
    journal::{self, Journal},
    snapshot,
};
use anyhow::{Context, Result, bail};
use omp_core::{Content, json::plain, text};
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};
use tokio::time::{sleep, timeout};

pub const POLL: Duration = Duration::from_millis(50);
/// A page that takes longer to load is shown as it is.
const LOAD_TIME: Duration = Duration::from_secs(10);
/// How long an element has to appear before an action on it fails.
const ELEMENT_TIME: Duration = Duration::from_secs(5);
const MAX_SHOT_HEIGHT: f64 = 8000.0;
const SCRIPTS: &str = include_str!("page.js");

pub struct Tab {
    pub browser: Arc<Browser>,
    pub target: String,
    /// Whether omp made the page, and so may close it.
    pub is_ours: bool,
    pub journal: Arc<Mutex<Journal>>,
    session: String,
}

/// The browser's id for a JavaScript object that is an element.
pub struct Element(String);

/// An expression that calls a function of `page.js`.
pub fn script(function: &str, argument: &str) -> String {
    format!("(() => {{ {SCRIPTS}\nreturn {function}({}); }})()", Value::from(argument))
}

impl Tab {
    pub async fn attach(browser: Arc<Browser>, target: String, is_ours: bool) -> Result<Self> {
        let attached = browser.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true })).await?;
        // A page's main frame has the id of its target.
        let (session, journal) = (plain(&attached["sessionId"]), Arc::new(Mutex::new(Journal::new(&target))));
        browser.connection.listen(&session, journal.clone());
        let tab = Self { browser, target, is_ours, journal, session };
        for method in ["Page.enable", "Runtime.enable", "Log.enable", "Network.enable"] {
            tab.call(method, json!({})).await?;
        }
        // Otherwise a tab in the background is slowed down and gets no focus events.
        tab.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true })).await?;
        Ok(tab)
    }

    pub fn is_open(&self) -> bool {
        self.browser.connection.has_session(&self.session)
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.browser.connection.call(Some(&self.session), method, params).await
    }

    /// Closes a page that omp made, and lets go of any other.
    pub async fn release(&self) -> Result<Value> {
        if self.is_ours {
            self.browser.call("Target.closeTarget", json!({ "targetId": self.target })).await
        } else {
            self.browser.call("Target.detachFromTarget", json!({ "sessionId": self.session })).await
        }
    }

    /// Calls a method that runs a script, and returns the object that describes its result.
    async fn run(&self, method: &str, params: Value) -> Result<Value> {
        let mut answer = self.call(method, params).await?;
        match answer.get("exceptionDetails") {
            Some(details) => bail!("{}", text::head(&journal::exception(details), 2000)),
            None => Ok(answer["result"].take()),
        }
    }

    async fn value_of(&self, expression: &str) -> Result<Value> {
        let params = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        Ok(self.run("Runtime.evaluate", params).await?["value"].take())
    }

    /// Runs code as the console would. A function is called, and a promise awaited.
    pub async fn evaluate(&self, code: &str) -> Result<Value> {
        let as_in_console =
            |code: &str| json!({ "expression": code, "replMode": true, "awaitPromise": true, "userGesture": true });
        let object = match self.run("Runtime.evaluate", as_in_console(code)).await {
            Err(error) if error.to_string().starts_with("SyntaxError: Illegal return") => {
                self.run("Runtime.evaluate", as_in_console(&format!("async () => {{\n{code}\n}}"))).await?
            }
            other => other?,
        };
        let Some(id) = object["objectId"].as_str() else {
            return Ok(object.get("value").unwrap_or(&object["description"]).clone());
        };
        self.apply(id, "exported", Value::Null).await
    }

    /// Calls a function of `page.js` with an object and a further argument.
    async fn apply(&self, object: &str, function: &str, argument: Value) -> Result<Value> {
        let params = json!({
            "objectId": object,
            "functionDeclaration": format!("function (argument) {{ {SCRIPTS}\nreturn {function}(this, argument); }}"),
            "arguments": [{ "value": argument }],
            "returnByValue": true,
            "awaitPromise": true,
        });
        Ok(self.run("Runtime.callFunctionOn", params).await?["value"].take())
    }

    /// [`Tab::apply`] for the functions that act on an element, and answer `{problem}` where they cannot.
    pub async fn act(&self, element: &Element, function: &str, argument: Value) -> Result<Value> {
        let result = self.apply(&element.0, function, argument).await?;
        match result["problem"].as_str() {
            Some(problem) => bail!("{problem}"),
            None => Ok(result),
        }
    }

    /// The element that a reference or selector names.
    pub async fn element(&self, name: &str) -> Result<Element> {
        let name = name.trim();
        if let Ok(reference) = name.trim_matches(['[', ']', '@']).trim_start_matches('e').parse::<u64>() {
            let stale = || format!("e{reference} is not on this page. Take a new snapshot.");
            let node = self.journal.lock().node_of(reference).with_context(stale)?;
            let resolved =
                self.call("DOM.resolveNode", json!({ "backendNodeId": node })).await.ok().with_context(stale)?;
            return Ok(Element(plain(&resolved["object"]["objectId"])));
        }
        let appear = async {
            loop {
                let found = self.run("Runtime.evaluate", json!({ "expression": script("find", name) })).await?;
                if let Some(id) = found["objectId"].as_str() {
                    return anyhow::Ok(Element(id.to_owned()));
                }
                sleep(POLL).await;
            }
        };
        let found = timeout(ELEMENT_TIME, appear).await.ok();
        found.with_context(|| {
            format!("Nothing visible matches `{name}`. Take a snapshot, and use a reference from it.")
        })?
    }

    /// Returns once `code` gives something true.
    pub async fn wait_for(&self, code: &str) -> Result<()> {
        loop {
            match self.evaluate(code).await {
                Ok(value) if !["", "false", "0"].contains(&plain(&value).as_str()) => return Ok(()),
                Err(error) if !self.is_open() || error.to_string().starts_with("SyntaxError") => return Err(error),
                // It may fail while one page gives way to the next.
                _ => sleep(POLL).await,
            }
        }
    }

    /// Goes to a URL, or `back`, `forward` or `reload`.
    pub async fn navigate(&self, url: &str) -> Result<()> {
        match url {
            "reload" => self.call("Page.reload", json!({})).await.map(drop),
            "back" | "forward" => self.value_of(&format!("history.{url}()")).await.map(drop),
            _ => {
                let went = self.call("Page.navigate", json!({ "url": with_scheme(url) })).await?;
                match went["errorText"].as_str().filter(|error| !error.is_empty()) {
                    Some(error) => bail!("Cannot open {url}: {error}"),
                    None => Ok(()),
                }
            }
        }
    }

    /// Lets what an action set off run its course, then says where the tab is and what has happened to it.
    pub async fn settle(&self) -> Result<String> {
        let load = async {
            loop {
                let state = self.value_of("new Promise(done => setTimeout(() => done(document.readyState), 50))").await;
                let is_loading = self.journal.lock().is_loading;
                if !self.is_open() || (!is_loading && state.is_ok_and(|state| state == "complete")) {
                    return;
                }
                sleep(POLL).await;
            }
        };
        let has_loaded = timeout(LOAD_TIME, load).await.is_ok();
        if !self.is_open() {
            return Ok("The page has closed itself.".to_owned());
        }
        let about = self.browser.call("Target.getTargetInfo", json!({ "targetId": self.target })).await?;
        let mut lines = vec![heading(&about["targetInfo"])];
        lines.extend((!has_loaded).then(|| "It is still loading.".to_owned()));
        let mut journal = self.journal.lock();
        // A navigation that was called off reports no end.
        journal.is_loading = false;
        lines.extend(journal.news.drain(..));
        Ok(lines.join("\n"))
    }

    pub async fn snapshot(&self) -> Result<String> {
        let tree = self.call("Accessibility.getFullAXTree", json!({})).await?;
        let nodes = tree["nodes"].as_array().context("The page has no accessibility tree")?;
        Ok(snapshot::outline(nodes, &mut self.journal.lock()))
    }

    pub async fn resize(&self, width: usize, height: usize) -> Result<()> {
        let metrics = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.call("Emulation.setDeviceMetricsOverride", metrics).await.map(drop)
    }

    /// A picture of an element, of the whole page, or of what is in view.
    pub async fn screenshot(&self, element: Option<Element>, whole_page: bool) -> Result<Content> {
        self.call("Page.bringToFront", json!({})).await?;
        let area = match element {
            Some(element) => Some(self.act(&element, "area", Value::Null).await?),
            None if whole_page => Some(self.call("Page.getLayoutMetrics", json!({})).await?["cssContentSize"].take()),
            None => None,
        };
        let mut params = json!({ "format": "png" });
        if let Some(mut area) = area {
            area["height"] = area["height"].as_f64().unwrap_or_default().min(MAX_SHOT_HEIGHT).into();
            area["scale"] = 1.into();
            params["clip"] = area;
            params["captureBeyondViewport"] = true.into();
        }
        let shot = self.call("Page.captureScreenshot", params).await?;
        Ok(Content::Image { data: plain(&shot["data"]), mime_type: "image/png".to_owned() })
    }
}

/// A page's title and URL, from its `TargetInfo`.
pub fn heading(page: &Value) -> String {
    format!("{} <{}>", text::one_line(&plain(&page["title"]), 200), text::one_line(&plain(&page["url"]), 500))
}

/// The URL that is meant by what one would type into the address bar.
fn with_scheme(url: &str) -> String {
    if url.contains("://") || url.starts_with("about:") || url.starts_with("data:") {
        return url.to_owned();
    }
    let unencrypted = format!("http://{url}");
    if omp_ai::http::is_loopback(&unencrypted) { unencrypted } else { format!("https://{url}") }
}
