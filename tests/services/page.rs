//! Tests of the server's page, in a real browser.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::browser::*;
use crate::http::Server;
use crate::*;

/// The label and text of each span that line number `line` shows.
fn shown(browser: &mut Browser, line: usize) -> Vec<(String, String)> {
    let marks = format!("[...document.querySelectorAll('li:nth-child({line}) mark')]");
    serde_json::from_value(browser.eval(&format!("{marks}.map((mark) => [mark.dataset.label, mark.textContent])")))
        .unwrap()
}

fn spans(row: &Value) -> Vec<(String, String)> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    row["spans"].as_array().unwrap().iter().map(|span| (text(&span["label"]), text(&span["text"]))).collect()
}

fn pairs<const N: usize>(pairs: [(&str, &str); N]) -> [(String, String); N] {
    pairs.map(|(label, text)| (label.into(), text.into()))
}

#[test]
fn spans_are_shown_corrected_and_saved_as_examples() {
    let dir = TestDir::new();
    dir.write("token", "sesame");
    let server = Server::start(&dir, "--offsets bytes --token-file token");
    let hostile =
        "😀 <img src=x onerror=alert(1)> </li><script>alert(2)</script> Invalid user zoë from 10.0.0.1 port 22";
    let texts = [LINE, hostile];
    let expected = dir.tag("", &texts);

    let mut browser = Browser::open(&dir, &format!("http://{}/", server.address));
    browser.shows("#status", "needs its token");
    browser.click("#token", "");
    browser.insert("sesame");
    browser.click("#input", "");
    browser.insert(&texts.join("\n\n"));
    browser.press("Enter", CTRL);
    browser.shows("#status", "Lines: 2");
    assert_eq!([shown(&mut browser, 1), shown(&mut browser, 2)], [spans(&expected[0]), spans(&expected[1])]);
    assert_eq!(browser.eval("[...document.querySelectorAll('li')].map((item) => item.textContent)"), json!(texts));
    assert_eq!(browser.eval("document.querySelectorAll('#lines :not(li, mark, span)').length"), 0);
    let colours =
        "[...document.querySelectorAll('li:first-child mark')].map((m) => getComputedStyle(m).backgroundColor)";
    assert_eq!(browser.eval(&format!("new Set({colours}).size")), 5);

    // By keyboard: the time goes, and `web1` gets a new label.
    for (key, modifiers) in [("ArrowRight", 0), ("Delete", 0), ("ArrowRight", 0), ("ArrowRight", SHIFT), ("l", 0)] {
        browser.press(key, modifiers);
    }
    browser.insert("host");
    browser.press("Enter", 0);
    // By mouse: a span is removed and comes back, one grows and changes its label, and one is added after an emoji.
    browser.click("li span", "192");
    browser.click("#remove", "");
    assert_eq!(shown(&mut browser, 1).len(), 4);
    browser.press("z", CTRL);
    let (from, to) = (browser.find("li span", "50215"), browser.find("li span", "port"));
    browser.drag(from, to);
    browser.click("#labels button", "pid");
    browser.click("li span", "onerror");
    let number = browser.eval("document.querySelector('#labels [data-label=user] kbd').textContent");
    browser.press(number.as_str().unwrap(), 0);
    let first = [("host", "web1"), ("pid", "4242"), ("user", "carol"), ("ip", "192.0.2.77"), ("pid", "port 50215")];
    assert_eq!(shown(&mut browser, 1), pairs(first));
    let second = shown(&mut browser, 2);
    assert!(second.iter().any(|(label, text)| label == "user" && text.contains("onerror")), "{second:?}");

    // Corrections outlast another tagging, whether or not their lines are still in the box.
    browser.eval(&format!("document.querySelector('#input').value = {LINE:?}"));
    browser.click("#tag", "");
    browser.shows("#status", "Lines: 2");
    browser.click("#download", "");
    eventually(|| "the download".into(), || (dir.read("examples.jsonl").lines().count() == 2).then_some(()));
    let examples = rows(&dir.run("convert examples.jsonl", ""));
    assert_eq!([spans(&examples[0]), spans(&examples[1])], [pairs(first).to_vec(), second]);
    dir.run("learn examples.jsonl --add ssh.fsner -o new.fsner", "");

    let own = |url: &Value| url.as_str().is_none_or(|url| url.contains(&server.address) || url.starts_with("data:"));
    for event in &browser.events {
        let is_fault = event["method"] == "Runtime.exceptionThrown" || event["params"]["entry"]["source"] == "security";
        assert!(!is_fault && own(&event["params"]["request"]["url"]), "{event}");
    }
}

#[test]
#[ignore = "it rewrites docs/page.png"]
fn screenshot() {
    let dir = TestDir::new();
    let server = Server::start(&dir, "");
    let mut browser = Browser::open(&dir, &format!("http://{}/", server.address));
    browser.shows("#table", "revision 1");
    let log = std::fs::read_to_string(checkout("examples/auth.log")).unwrap();
    let sudo = "Mar 17 09:12:40 web1 sudo: maria : TTY=pts/0 ; USER=root ; COMMAND=/usr/bin/id";
    let kinds = ["Failed password", "Accepted", "Invalid user", "Connection closed", "session opened"];
    let texts = kinds.map(|kind| log.lines().find(|line| line.contains(kind)).unwrap());
    browser.click("#input", "");
    browser.insert(&format!("{}\n{sudo}", texts.join("\n")));
    browser.press("Enter", CTRL);
    browser.shows("#status", "Lines: 6");
    browser.click("li span", "maria");
    let picture = browser.call("Page.captureScreenshot", json!({}));
    std::fs::write(checkout("docs/page.png"), BASE64_STANDARD.decode(picture["data"].as_str().unwrap()).unwrap())
        .unwrap();
}
