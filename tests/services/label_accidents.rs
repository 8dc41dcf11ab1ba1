//! On the page of `fsner label`, nothing is saved or lost by accident.

use crate::browser::*;
use crate::http::Server;
use crate::label::{accept, saved, settled, start};
use crate::label_page::{accept_line, url};
use crate::*;

const PEOPLE: [&str; 3] =
    ["[Ida](person) left [Oslo](place).", "[Tom](person) is in [Leeds](place).", "[Bo](person) ran."];

/// A page on prose with no encoder, for which these lines have been accepted.
fn page_on(raw: &str, accepted: &[&str]) -> (TestDir, Server, Browser) {
    let dir = TestDir::new();
    dir.write("raw", raw);
    let server = start(&dir, "raw -o t.fsner --profile prose --encoder none");
    accepted.iter().for_each(|markup| accept(&server, markup));
    settled(&server);
    let mut page = Browser::open(&dir, &url(&server));
    page.holds("!!document.querySelector('.unit')");
    (dir, server, page)
}

fn open_accepted(page: &mut Browser, text: &str) {
    page.click("#tabs button", "Accepted");
    page.click("#content .line", text);
    page.shows("#line", text);
}

#[test]
#[ignore = "needs Chromium"]
fn a_double_click_or_two_presses_of_enter_accept_one_line() {
    let (dir, _server, mut page) =
        page_on("One cat sat.\nTwo dogs ran off.\nThree birds flew far away.\nFour fish swam.", &PEOPLE);
    page.click(".unit", "");
    page.press("1", 0);
    let button = page.find("#accept", "");
    page.click_again(button, 1);
    page.shows("#saved", "4 lines");
    page.click_again(button, 2);
    page.click(".unit", "");
    page.press("1", 0);
    assert_eq!(saved(&dir, "t").len(), 4);

    // The page's clock stands still, so the second press is as quick as a hand's however slow this machine is.
    page.eval("performance.now = ((now) => () => now)(performance.now())");
    page.press("Enter", 0);
    page.shows("#saved", "5 lines");
    page.shows("#status", "accepted and saved");
    page.press("Enter", 0);
    page.shows("#status", "just changed");
    assert_eq!(saved(&dir, "t").len(), 5);
}

#[test]
#[ignore = "needs Chromium"]
fn deleting_a_label_is_asked_twice_and_undo_goes_back_through_it_and_a_renaming() {
    let (dir, server, mut page) = page_on("Ana flew to Lima.", &PEOPLE);
    let mine = dir.read("t.examples.jsonl").replacen(r#""label":"place""#, r#""label":"place","id":7"#, 1);
    dir.write("t.examples.jsonl", &mine);
    page.click(".unit", "Lima");
    page.press("2", 0);
    accept_line(&mut page, 4);
    let before = dir.read("t.examples.jsonl");

    page.click("[aria-label='Edit person']", "");
    page.eval("document.querySelector('#name').value = 'who'");
    page.press("Enter", 0);
    page.shows("#status", "who is saved");
    page.click("[aria-label='Edit place']", "");
    let button = page.find("#delete", "");
    (1..=2).for_each(|count| page.click_again(button, count));
    page.holds("document.querySelector('#label-dialog').open && !document.querySelector('#question').hidden");
    assert_eq!(saved(&dir, "t")[0], ["who:Ida", "place:Oslo"]);
    page.click("#confirm", "");
    page.shows("#status", "place is deleted");
    assert_eq!(saved(&dir, "t")[0], ["who:Ida"]);

    for undone in ["place is deleted", "who is saved"] {
        page.click("#undo", "");
        page.shows("#status", &format!("Undone: the label {undone}"));
    }
    assert_eq!(dir.read("t.examples.jsonl"), before);
    page.click("#undo", "");
    page.shows("#status", "Undone: the line is accepted");
    assert_eq!(dir.read("t.examples.jsonl"), mine);
    page.assert_clean(&server.address);
}

#[test]
#[ignore = "needs Chromium"]
fn marks_wait_while_another_line_is_open_and_a_new_label_leaves_the_last_span_alone() {
    let (_dir, _server, mut page) = page_on("we met at noon", &PEOPLE);
    page.click(".unit", "noon");
    page.name("time");
    page.shows("#status", "“noon”: time");
    page.name("day");
    page.shows("#status", "There is a label day");
    assert!(page.marks("#line").contains(&"time:noon".into()));

    open_accepted(&mut page, "Bo");
    page.reload();
    page.shows("#line", "noon");
    page.shows("#badge", "Edited");
    open_accepted(&mut page, "Tom");
    page.click("#tabs button", "Up next");
    page.click("#content .line", "we met");
    page.shows("#line [data-label=time]", "noon");
}

#[test]
#[ignore = "needs Chromium"]
fn the_second_of_two_tabs_that_correct_one_example_is_told() {
    let (dir, server, mut first) = page_on("Ana flew to Lima.", &PEOPLE);
    let mut second = Browser::open(&dir, &url(&server));
    for (page, key) in [(&mut first, "1"), (&mut second, "2")] {
        open_accepted(page, "Bo");
        page.click(".unit", "ran");
        page.press(key, 0);
    }
    first.press("Enter", 0);
    first.shows("#status", "accepted and saved");
    second.shows("#content .line [data-label=person]", "ran");
    second.press("Enter", 0);
    second.shows("#status", "another tab");
    assert_eq!((&saved(&dir, "t")[2][1][..], &second.marks("#line")[1][..]), ("person:ran", "person:ran"));

    second.press("z", CTRL);
    second.shows("#line [data-label=place]", "ran");
    second.press("Enter", 0);
    second.shows("#status", "accepted and saved");
    assert_eq!(saved(&dir, "t")[2][1], "place:ran");
}

#[test]
#[ignore = "needs Chromium"]
fn each_label_has_its_key_again_after_a_restart() {
    let dir = TestDir::new();
    dir.write("raw", lines(5).join("\n"));
    let keys = |server: &Server| {
        let mut page = Browser::open(&dir, &url(server));
        page.shows("#labels", "last");
        page.eval("[...document.querySelectorAll('.chip')].map((chip) => chip.textContent).join()")
    };
    let server = start(&dir, "raw -o t.fsner");
    for name in ["gone", "last", "unused", "first"] {
        crate::label::ask(&server, serde_json::json!({"do": "setLabel", "name": name, "description": ""}));
    }
    accept(&server, "from [10.0.0.1](first) to [10.0.0.2](last)");
    crate::label::ask(&server, serde_json::json!({"do": "deleteLabel", "name": "gone"}));
    settled(&server);
    assert_eq!(keys(&server), "last2,unused3,first4");
    drop(server);
    assert_eq!(keys(&start(&dir, "raw -o t.fsner")), "last2,unused3,first4");
}

#[test]
#[ignore = "needs Chromium"]
fn after_a_long_text_the_next_starts_at_its_top() {
    let long = |word: &str| Vec::from_iter((0..900).map(|n| format!("{word}{}", n % 7))).join(" ");
    let (_dir, _server, mut page) = page_on(&format!("{}\n{}", long("red"), long("blue")), &PEOPLE);
    page.resize(1024, 400);
    page.press("End", 0);
    page.eval("scrollTo(0, 200)");
    page.holds("document.querySelector('#editor').scrollTop > 0 && scrollY > 0");
    accept_line(&mut page, 4);
    page.shows("#status", "accepted and saved");
    assert_eq!(page.eval("[document.querySelector('#editor').scrollTop, scrollY].join()"), "0,0");
}

#[test]
#[ignore = "needs Chromium"]
fn values_and_fields_are_whole_at_1024_pixels() {
    let dir = TestDir::new();
    let examples = std::fs::read_to_string(checkout("examples/access.txt")).unwrap();
    let server = start(&dir, &format!("{} -o t.fsner", checkout("examples/access.log").display()));
    examples.lines().filter(|line| line.contains("](")).for_each(|markup| accept(&server, markup));
    let mut page = Browser::open(&dir, &url(&server));
    for (tab, part) in [("Values", ".value"), ("Fields", "dd")] {
        page.click("#tabs button", tab);
        page.shows(&format!("#content {part}"), "Mozilla");
        let is_cut = "(node) => node.scrollWidth > node.clientWidth + 1 && node.clientWidth > 0";
        let cut = format!("[...document.querySelectorAll('html, #content, #content *')].filter({is_cut}).length");
        assert_eq!(page.eval(&cut), 0, "{tab}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn prose_with_html_tags_is_prose_and_the_profile_can_be_changed() {
    let dir = TestDir::new();
    dir.write("raw", r#"<p class="lead">We met <a href="/people/ida_berg">Ida Berg</a> in <b>Oslo</b>.</p><br/>"#);
    let server = start(&dir, "raw -o t.fsner --encoder none");
    accept(&server, PEOPLE[0]);
    let mut page = Browser::open(&dir, &url(&server));
    page.shows("#tabs", "Curves");
    page.eval("((select) => [select.value = 'logs', select.onchange()])(document.querySelector('#profile'))");
    page.shows("#tabs", "Patterns");
    page.click("#finish", "");
    page.shows("#command", "--format fields");
    assert_eq!(rows(&dir.run("inspect t.fsner --json", ""))[0]["profile"], "logs");
}
