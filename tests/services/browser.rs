//! Chromium, driven through its DevTools pipe with real key and mouse events.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::*;

pub const CTRL: u8 = 2;
pub const SHIFT: u8 = 8;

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
        command.args(["--headless", "--remote-debugging-pipe", "--user-data-dir=profile", "--no-first-run"]);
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
        browser.call("Browser.setDownloadBehavior", json!({"behavior": "allow", "downloadPath": dir.path("")}));
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        for domain in ["Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        let screen = json!({"width": 1180, "height": 600, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", screen);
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
                assert!(message.get("error").is_none(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))["result"]["value"]
            .take()
    }

    #[track_caller]
    pub fn shows(&mut self, selector: &str, words: &str) {
        let expression = format!("document.querySelector({selector:?})?.textContent.includes({words:?})");
        eventually(|| format!("{words:?} in {selector}"), || (self.eval(&expression) == true).then_some(()));
    }

    pub fn insert(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    pub fn press(&mut self, key: &str, modifiers: u8) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key, "modifiers": modifiers}));
        }
    }

    /// The middle of the first element that matches `selector` and whose text starts with `text`.
    #[track_caller]
    pub fn find(&mut self, selector: &str, text: &str) -> [f64; 2] {
        let middle = self.eval(&format!(
            "(({{x, y, width, height}}) => [x + width / 2, y + height / 2])(
                [...document.querySelectorAll({selector:?})].find((node) => node.textContent.startsWith({text:?}))
                    .getBoundingClientRect())"
        ));
        serde_json::from_value(middle).unwrap_or_else(|_| panic!("no {selector} shows {text:?}"))
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        for (kind, [x, y], buttons) in [("mousePressed", from, 1), ("mouseMoved", to, 1), ("mouseReleased", to, 0)] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "buttons": buttons, "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let place = self.find(selector, text);
        self.drag(place, place);
    }
}

impl Drop for Browser {
    /// With its pipe closed, Chromium ends, and takes its own children along.
    fn drop(&mut self) {
        drop(self.process.child.stdin.take());
        _ = std::io::copy(&mut self.replies, &mut std::io::sink());
    }
}
