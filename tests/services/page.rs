//! Tests of the server's page, in a real browser.

use serde_json::json;

use crate::browser::*;
use crate::http::Server;
use crate::*;

pub const HOSTILE: &str =
    "😀 <img src=x onerror=alert(1)> </li><script>alert(2)</script> Invalid user zoë from 10.0.0.1 port 22";

fn paste(browser: &mut Browser, text: &str) {
    browser.holds("!!document.querySelector('#tag')?.onclick");
    browser.click("#input", "");
    browser.insert(text);
    browser.press("Enter", CTRL);
    browser.shows("#status", "Lines: ");
}

fn download(dir: &TestDir, browser: &mut Browser, count: usize) -> Vec<Value> {
    browser.click("#download", &format!("Download {count} example"));
    eventually(|| "the download".into(), || (dir.read("examples.jsonl").lines().count() == count).then_some(()));
    rows(&dir.run("convert examples.jsonl", ""))
}

#[test]
#[ignore = "needs Chromium"]
fn spans_are_shown_corrected_and_saved_as_examples() {
    let dir = TestDir::new();
    dir.write("token", "sesame");
    let (server, texts) = (Server::start(&dir, "--offsets bytes --token-file token"), [LINE, HOSTILE]);
    let expected = dir.tag("", &texts);

    let mut browser = Browser::open(&dir, &format!("http://{}/", server.address));
    browser.shows("#status", "needs its token");
    browser.click("#token", "");
    browser.insert("sesame");
    paste(&mut browser, &texts.join("\n\n"));
    assert_eq!([browser.marks(1), browser.marks(2)], [marks_of(&expected[0]), marks_of(&expected[1])]);
    assert_eq!(browser.eval("[...document.querySelectorAll('li')].map((item) => item.textContent)"), json!(texts));
    assert_eq!(browser.eval("document.querySelectorAll('#lines :not(li, mark, span, .edge)').length"), 0);
    let colours =
        "[...document.querySelectorAll('li:first-child mark')].map((m) => getComputedStyle(m).backgroundColor)";
    assert_eq!(browser.eval(&format!("new Set({colours}).size")), 5);

    // By keyboard: the time goes, and `web1` gets a new label.
    ["ArrowRight", "Delete", "ArrowRight"].into_iter().for_each(|key| browser.press(key, 0));
    browser.name("host");
    // By mouse: a span is removed and comes back, one grows and changes its label, and one is added after an emoji.
    browser.click(".unit", "192");
    browser.click("#remove", "");
    assert_eq!(browser.marks(1).len(), 4);
    browser.press("z", CTRL);
    browser.shows("#status", "Undone");
    browser.select("50215", "port");
    browser.click("#labels button", "pid");
    browser.click(".unit", "onerror");
    let number = browser.eval("document.querySelector('#labels [data-label=user] kbd').textContent");
    browser.press(number.as_str().unwrap(), 0);
    let (first, second) =
        (["host:web1", "pid:4242", "user:carol", "ip:192.0.2.77", "pid:port 50215"], browser.marks(2));
    assert_eq!(browser.marks(1), first);
    assert!(second.iter().any(|mark| mark.starts_with("user:") && mark.contains("onerror")), "{second:?}");

    // Corrections outlast another tagging, whether or not their lines are still in the box.
    browser.eval(&format!("document.querySelector('#input').value = {LINE:?}"));
    browser.click("#tag", "");
    browser.shows("#status", "Lines: 2");
    let examples = download(&dir, &mut browser, 2);
    assert!(marks_of(&examples[0]) == first && marks_of(&examples[1]) == second, "{examples:?}");
    browser.assert_clean(&server.address);
}

#[test]
#[ignore = "needs Chromium"]
fn only_checked_lines_are_taught_and_they_outlast_a_reload() {
    let (dir, log) = (TestDir::new(), std::fs::read_to_string(checkout("examples/auth.log")).unwrap());
    let (server, mut texts) = (Server::start(&dir, ""), Vec::from_iter(log.lines().cycle().take(198)));
    texts.splice(3..3, [texts[0]; 2]);
    let mut browser = Browser::open(&dir, &format!("http://{}/", server.address));
    paste(&mut browser, &texts.join("\n"));
    let host = |text: &str| text.split_whitespace().nth(3).unwrap().to_owned();
    for (line, text) in (1..=3).zip(&texts) {
        browser.click(&format!("li:nth-child({line}) .unit"), &host(text));
        browser.name("host");
    }
    browser.reload();
    browser.shows("#download", "Download 3 examples");
    assert!(browser.marks(1).contains(&format!("host:{}", host(texts[0]))));
    assert_eq!([browser.marks(4), browser.marks(5)], [browser.marks(1), browser.marks(1)]);
    download(&dir, &mut browser, 3);
    dir.run("learn examples.jsonl --add ssh.fsner -o ssh.fsner", "");
    let has_host = |(row, text): (&Value, &&str)| marks_of(row).contains(&format!("host:{}", host(text)));
    assert!(dir.tag("", &texts).iter().zip(&texts).filter(|&pair| has_host(pair)).count() >= 196);
}

#[test]
#[ignore = "needs Chromium"]
fn far_down_the_list_selections_messages_and_undoing_are_as_expected() {
    let dir = TestDir::new();
    let server = Server::start(&dir, "");
    let mut browser = Browser::open(&dir, &format!("http://{}/", server.address));
    paste(&mut browser, &lines(200).join("\n"));
    let is_seen = |selector: &str| {
        format!(
            "((node) => (({{x, y, height}}) => node.contains(document.elementFromPoint(x + 5, y + height / 2)))\
             (node.getClientRects()[0]))(document.querySelector({selector:?}))"
        )
    };
    browser.click("li:nth-child(150) .unit", "192.0.2.77");
    let before = browser.find("li:nth-child(150) .unit", "from");
    browser.drag(before, before, SHIFT);
    assert_eq!(browser.selected(), "from 192.0.2.77");
    for (label, fault) in [("run as".into(), "no spaces"), ("x".repeat(300), "the most is 255")] {
        browser.name(&label);
        browser.shows("#status", fault);
        browser.holds(&is_seen("#status"));
        browser.eval("document.querySelector('#label').value = ''");
        browser.press("Escape", 0);
    }

    // Whatever has scrolled under the toolbar, the toolbar takes the click.
    browser.click("li:nth-child(150) .unit", "carol");
    let covers = "[...document.querySelectorAll('#bar button')].every((button) => (({x, y, width, height}) => \
        Array.from({length: 30}, (_, at) => (scrollBy(0, 1), document.elementFromPoint(x + 4 + at * (width - 8) / 30, y + height / 2)))\
        .every((node) => button.contains(node)))(button.getBoundingClientRect()))";
    assert_eq!(browser.eval(covers), true);
    browser.click("#remove", "");
    for (key, modifiers, said, marks) in [("z", CTRL, "Undone", 5), ("Z", CTRL | SHIFT, "Redone", 4)] {
        browser.eval("scrollTo(0, 0)");
        browser.press(key, modifiers);
        browser.shows("#status", said);
        browser.holds(&is_seen("li:nth-child(150)"));
        assert_eq!(browser.marks(150).len(), marks);
    }

    let (from, to) =
        (browser.find("li:nth-child(151) .unit", "Failed"), browser.find("li:nth-child(151) .unit", "for"));
    browser.drag_finger(from, to);
    assert_eq!(browser.selected(), "Failed password for");
    browser.assert_clean(&server.address);
}
