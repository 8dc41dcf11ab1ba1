//! What tests do to a page, and Chromium, driven through its DevTools pipe with real key and mouse events.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use base64::prelude::*;
use serde_json::{Value, json};

use crate::*;

pub const CTRL: u8 = 2;
pub const SHIFT: u8 = 8;

pub trait Page {
    fn eval(&mut self, expression: &str) -> Value;
    fn insert(&mut self, text: &str);
    fn press(&mut self, key: &str, modifiers: u8);
    fn drag(&mut self, from: [f64; 2], to: [f64; 2], modifiers: u8);
    fn reload(&mut self);

    #[track_caller]
    fn holds(&mut self, condition: &str) {
        let seen = std::cell::RefCell::new(Value::Null);
        let look = || {
            seen.replace(self.eval("document.body?.innerText.slice(0, 2000)"));
            (self.eval(condition) == true).then_some(())
        };
        eventually(|| format!("{condition} in {}", seen.borrow()), look);
    }

    #[track_caller]
    fn shows(&mut self, selector: &str, words: &str) {
        self.holds(&format!(
            "[...document.querySelectorAll({selector:?})].some((node) => node.textContent.includes({words:?}))"
        ));
    }

    /// The middle of the first element that matches `selector` and whose text starts with `text`, once it is in view.
    #[track_caller]
    fn find(&mut self, selector: &str, text: &str) -> [f64; 2] {
        let node = format!(
            "[...document.querySelectorAll({selector:?})].find((node) => node.textContent.startsWith({text:?}))"
        );
        self.holds(&format!("!!{node}"));
        let middle = self.eval(&format!(
            "((node) => {{
                node.scrollIntoView({{block: 'nearest', inline: 'nearest'}});
                const {{x, y, width, height}} = node.getClientRects()[0];
                return [x + width / 2, y + height / 2];
            }})({node})"
        ));
        serde_json::from_value(middle).unwrap_or_else(|_| panic!("no {selector} shows {text:?}"))
    }

    #[track_caller]
    fn click(&mut self, selector: &str, text: &str) {
        let place = self.find(selector, text);
        self.drag(place, place, 0);
    }

    /// Selects words of the editor by dragging.
    #[track_caller]
    fn select(&mut self, first: &str, last: &str) {
        let (from, to) = (self.find(".unit", first), self.find(".unit", last));
        self.drag(from, to, 0);
    }

    /// Gives the selection a label by its name.
    fn name(&mut self, label: &str) {
        self.press("l", 0);
        self.insert(label);
        self.press("Enter", 0);
    }

    fn selected(&mut self) -> Value {
        self.eval("[...document.querySelectorAll('.selected')].map((node) => node.textContent).join('')")
    }

    /// Each span inside what matches `selector`, as `label:text`.
    fn marks(&mut self, selector: &str) -> Vec<String> {
        let marks = format!("[...document.querySelectorAll('{selector} mark')]");
        serde_json::from_value(
            self.eval(&format!("{marks}.map((mark) => mark.dataset.label + ':' + mark.textContent)")),
        )
        .unwrap()
    }
}

/// The same of a JSON record.
pub fn marks_of(row: &Value) -> Vec<String> {
    let mark = |span: &Value| format!("{}:{}", span["label"].as_str().unwrap(), span["text"].as_str().unwrap());
    row["spans"].as_array().unwrap().iter().map(mark).collect()
}

pub struct Browser {
    process: Process,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    calls: u64,
    /// What the browser has told us unasked.
    pub events: Vec<Value>,
}

impl Browser {
    pub fn open(dir: &TestDir, url: &str) -> Self {
        // The pipe is descriptors 3 and 4.
        let mut command = dir.command("sh", "-c");
        command.arg(r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >&2"#).arg(installed("chromium"));
        command.args(["--headless", "--remote-debugging-pipe", "--no-first-run"]);
        command.arg(format!("--user-data-dir={}", tempfile::tempdir_in(dir.path("")).unwrap().keep().display()));
        command.args([
            "--disable-gpu",
            "--disable-lcd-text",
            "--disable-quic",
            "--disable-sync",
            "--disable-component-update",
        ]);
        command.args(["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]);
        // SAFETY: it takes nothing and cannot fail.
        if unsafe { libc::geteuid() } == 0 {
            command.arg("--no-sandbox");
        }
        let mut process = dir.start(command.env("HOME", dir.path("")).stdin(Stdio::piped()).stdout(Stdio::piped()));
        let replies = BufReader::new(process.child.stdout.take().unwrap());
        let mut browser = Self { process, replies, session: None, calls: 0, events: Vec::new() };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Network", "Log", "Runtime", "Page"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1024, 700);
        browser.call("Page.navigate", json!({"url": url}));
        browser
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        self.session.iter().for_each(|session| call["sessionId"] = session.clone());
        self.process.child.stdin.as_ref().unwrap().write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let bytes = (&mut self.replies).split(0).next().unwrap_or_else(|| panic!("{}", self.process.log()));
            let mut message: Value = serde_json::from_slice(&bytes.unwrap()).unwrap();
            if message["id"] == self.calls {
                // A question that a navigation overtakes has no answer, and `holds` asks it again.
                let is_overtaken = message["error"]["message"].as_str().is_some_and(|why| why.contains("navigated"));
                assert!(message.get("error").is_none() || is_overtaken, "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// One click of a double click.
    pub fn click_again(&mut self, [x, y]: [f64; 2], count: u8) {
        for kind in ["mousePressed", "mouseReleased"] {
            self.call(
                "Input.dispatchMouseEvent",
                json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": count}),
            );
        }
    }

    pub fn drag_finger(&mut self, from: [f64; 2], to: [f64; 2]) {
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": true}));
        for step in 0..=10 {
            let [x, y] = [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * f64::from(step) / 10.0);
            let kind = if step == 0 { "touchStart" } else { "touchMove" };
            self.call("Input.dispatchTouchEvent", json!({"type": kind, "touchPoints": [{"x": x, "y": y}]}));
        }
        self.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}));
        self.call("Emulation.setTouchEmulationEnabled", json!({"enabled": false}));
    }

    pub fn photograph(&mut self, path: &Path) {
        let picture = self.call("Page.captureScreenshot", json!({}));
        std::fs::write(path, BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap()).unwrap();
    }

    /// The page has thrown nothing, broken no policy, and asked no other server for anything.
    pub fn assert_clean(&self, address: &str) {
        let own = |url: &Value| url.as_str().is_none_or(|url| url.contains(address) || url.starts_with("data:"));
        for event in &self.events {
            let is_fault =
                event["method"] == "Runtime.exceptionThrown" || event["params"]["entry"]["source"] == "security";
            assert!(!is_fault && own(&event["params"]["request"]["url"]), "{event}");
        }
    }
}

impl Page for Browser {
    fn eval(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"]
            .take()
    }

    fn insert(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    fn press(&mut self, key: &str, modifiers: u8) {
        // With its text, Enter also submits a form or presses a button.
        let text = if key == "Enter" && modifiers == 0 { "\r" } else { "" };
        self.call(
            "Input.dispatchKeyEvent",
            json!({"type": "keyDown", "key": key, "modifiers": modifiers, "text": text}),
        );
        self.call("Input.dispatchKeyEvent", json!({"type": "keyUp", "key": key, "modifiers": modifiers}));
    }

    fn drag(&mut self, from: [f64; 2], to: [f64; 2], modifiers: u8) {
        for (kind, [x, y], buttons) in [("mousePressed", from, 1), ("mouseMoved", to, 1), ("mouseReleased", to, 0)] {
            let event = json!({
                "type": kind, "x": x, "y": y, "button": "left", "buttons": buttons, "clickCount": 1, "modifiers": modifiers,
            });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    fn reload(&mut self) {
        self.eval("window.isStale = true");
        self.call("Page.reload", json!({}));
        self.holds("!window.isStale");
    }
}

impl Drop for Browser {
    /// With its pipe closed, Chromium ends, and takes its own children along.
    fn drop(&mut self) {
        drop(self.process.child.stdin.take());
        _ = std::io::copy(&mut self.replies, &mut std::io::sink());
    }
}
