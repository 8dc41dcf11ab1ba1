//! Tests of the page of `fsner serve`, in a real browser.

use serde_json::json;

use crate::browser::*;
use crate::http::Server;
use crate::*;

pub const HOSTILE: &str =
    "😀 <img src=x onerror=alert(1)> </li><script>alert(2)</script> Invalid user zoë from 10.0.0.1 port 22";

fn open(dir: &TestDir, server: &Server) -> Browser {
    let mut browser = Browser::open(dir, &format!("http://{}/", server.address));
    browser.holds("!!document.querySelector('#tag')?.onclick");
    browser
}

/// Replaces what the box holds, and asks for it to be tagged.
fn paste(browser: &mut Browser, text: &str) {
    browser.eval("document.querySelector('#input').value = ''");
    browser.click("#input", "");
    browser.insert(text);
    browser.press("Enter", CTRL);
}

/// A property of each line that is shown.
fn each_line(browser: &mut Browser, property: &str) -> Value {
    browser.eval(&format!("[...document.querySelectorAll('#results li')].map((item) => item.{property})"))
}

#[test]
#[ignore = "needs Chromium"]
fn spans_are_shown_whatever_the_offsets_count_and_text_stays_text() {
    let (dir, texts) = (TestDir::new(), [LINE, HOSTILE, STRANGE_LINE]);
    let expected = dir.tag("", &texts);
    assert!(marks_of(&expected[1]).contains(&"ip:10.0.0.1".to_owned()), "{expected:?}");
    for offsets in ["chars", "bytes", "utf16"] {
        let server = Server::start(&dir, &format!("--offsets {offsets}"));
        let mut browser = open(&dir, &server);
        paste(&mut browser, &texts.join("\n\n"));
        browser.shows("#status", "3 lines");
        for (at, row) in expected.iter().enumerate() {
            assert_eq!(browser.marks(&format!("li:nth-child({})", at + 1)), marks_of(row), "{offsets}");
        }
        assert_eq!(each_line(&mut browser, "textContent"), json!(texts));
        assert_eq!(browser.eval("document.querySelectorAll('#results :not(li, mark)').length"), 0);
        let notes = each_line(&mut browser, "dataset.note");
        assert!(notes[0] == "exact" && notes[2] == "unfamiliar", "{notes}");
        let colours =
            "[...document.querySelectorAll('li:first-child mark')].map((m) => getComputedStyle(m).backgroundColor)";
        assert_eq!(browser.eval(&format!("new Set({colours}).size")), 5);
        browser.assert_clean(&server.address);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_token_is_asked_for_and_a_redacting_server_shows_redacted_text() {
    let dir = TestDir::new();
    dir.write("token", "sesame");
    let server = Server::start(&dir, "--format redact --token-file token");
    let mut browser = open(&dir, &server);
    browser.shows("#status", "needs its token");
    browser.click("#token", "");
    browser.insert("ses");
    paste(&mut browser, LINE);
    browser.shows("#status", "that token is wrong");

    browser.eval("document.querySelector('#token').value = 'sesame'");
    browser.click("#tag", "");
    browser.shows("#status", "1 line, 5 values redacted.");
    assert_eq!(each_line(&mut browser, "textContent"), json!([REDACTED]));
    paste(&mut browser, &["x"; 1001].join("\n"));
    browser.shows("#status", "this page takes 1000");
    browser.assert_clean(&server.address);
}

#[test]
#[ignore = "needs Chromium"]
fn a_server_that_gives_fields_shows_each_value_under_its_dotted_name() {
    let dir = TestDir::new();
    dir.write(
        "orders.txt",
        "id [71](order.id) for [tea](item) [jam](item)\nid [12](order.id) for [ink](item) [oil](item)",
    );
    dir.run("learn orders.txt --profile logs -o ssh.fsner", "");
    let server = Server::start(&dir, "--format fields");
    let mut browser = open(&dir, &server);
    paste(&mut browser, &format!("id 9007199254740991 for tea jam\n{HOSTILE}"));
    browser.shows("#status", "2 lines");
    assert_eq!(browser.marks("li:first-child"), ["item:tea", "item:jam", "order.id:9007199254740991"]);
    assert_eq!(each_line(&mut browser, "firstChild.textContent")[1], HOSTILE);
    assert_eq!(each_line(&mut browser, "dataset.note")[0], "exact");
    assert_eq!(browser.eval("document.querySelectorAll('#results :not(li, div, mark)').length"), 0);
    browser.assert_clean(&server.address);
}
