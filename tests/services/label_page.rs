//! Whole journeys through the page of `fsner label`, in real browsers.

use serde_json::json;

use crate::browser::*;
use crate::firefox::Firefox;
use crate::http::Server;
use crate::label::{accept, saved, settled, start};
use crate::page::HOSTILE;
use crate::*;

pub fn url(server: &Server) -> String {
    format!("http://{}/", server.address)
}

/// Accepts the line at hand. The page declines while what it shows has only just changed.
pub fn accept_line(page: &mut impl Page, count: usize) {
    let is_saved = format!("document.querySelector('#saved').textContent.startsWith('✓ {count} line')");
    let is_declined = "document.querySelector('#status').textContent.includes('just changed')";
    while page.eval(&is_saved) != true {
        page.eval("void (document.querySelector('#status').textContent = '')");
        page.press("Enter", 0);
        page.holds(&format!("{is_saved} || {is_declined}"));
    }
}

fn from_a_raw_log_to_a_table<P: Page>(open: impl FnOnce(&TestDir, &str) -> P) -> (TestDir, Server, P) {
    let dir = TestDir::new();
    let left = (0..10).map(|n| format!("Dec 24 18:03:1{n} web1 sshd[{n}77]: Disconnected from 192.0.2.{n}"));
    dir.write("raw.log", Vec::from_iter(lines(30).into_iter().chain(left)).join("\n"));
    let server = start(&dir, "raw.log -o t.fsner");
    let mut page = open(&dir, &url(&server));
    page.shows("#line", "Failed password");
    page.click("#finish", "");
    page.shows("#status", "no table yet");

    page.select("Dec", "11");
    page.name("time");
    page.shows("#status", "“Dec 24 18:02:11”: time");
    page.click(".unit", "carol");
    page.name("user");
    page.shows("#status", "“carol”: user");
    page.press("ArrowRight", 0);
    page.press("ArrowRight", 0);
    page.name("ip");
    page.shows("#status", "“192.0.2.77”: ip");
    page.press("ArrowRight", CTRL);
    page.shows("#status", "“192.0.2.77 port”: ip");
    page.press("z", CTRL);
    page.shows("#status", "Undone");
    let first = ["time:Dec 24 18:02:11", "user:carol", "ip:192.0.2.77"];
    page.reload();
    page.shows("#badge", "Edited, not accepted");
    assert!(page.marks("#line") == first && saved(&dir, "t").is_empty());
    accept_line(&mut page, 1);
    assert_eq!(saved(&dir, "t"), [first]);

    // The other kind of line comes next, with what the table can guess of it.
    page.shows("#quality", "75%");
    page.shows("#line mark", "Dec 24 18:03:10");
    page.shows("#content", "10 lines like it");
    page.select("Disconnected", "from");
    page.press("Delete", 0);
    page.click(".unit", "192.0.2.0");
    page.press("3", 0);
    accept_line(&mut page, 2);
    page.shows("#empty", "Every line is parsed exactly");
    page.press("z", CTRL);
    page.shows("#quality", "75%");
    assert_eq!(saved(&dir, "t").len(), 1);
    page.press("Z", CTRL | SHIFT);
    page.shows("#quality", "100%");

    page.click("#finish", "");
    page.shows("#command", "fsner tag t.fsner raw.log --format fields");
    let tagged = rows(&dir.run("tag t.fsner raw.log", ""));
    assert!(tagged.iter().all(|row| row["exact"] == true));
    assert_eq!(marks_of(&tagged[39]), ["time:Dec 24 18:03:19", "ip:192.0.2.9"]);
    (dir, server, page)
}

#[test]
#[ignore = "needs Firefox"]
fn a_raw_log_becomes_a_table_in_firefox() {
    let (_dir, server, mut page) = from_a_raw_log_to_a_table(Firefox::open);
    page.click("#quit", "");
    assert!(server.process.ends_well().contains("fsner tag t.fsner raw.log"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_raw_log_becomes_a_table_that_can_be_reviewed() {
    let (dir, server, mut page) = from_a_raw_log_to_a_table(Browser::open);
    page.click("#finish-buttons button", "Keep marking");
    for (tab, shown) in
        [("Fields", "carol"), ("Patterns", "Disconnected from %{IP:ip}"), ("Redaction", "for <user> from <ip>")]
    {
        page.click("#tabs button", tab);
        page.shows("#content", shown);
    }
    page.click("#redact-1", "");
    page.shows("#content", "for carol from <ip>");
    page.click("#tabs button", "Values");
    page.click(".value", "192.0.2.4");
    page.shows("#place", "raw.log:35");
    assert_eq!(page.selected(), "192.0.2.4");

    // Finer, and an edge that is dragged.
    page.press("f", 0);
    page.press("ArrowLeft", CTRL);
    page.shows("#status", "“192.0.2.”: ip");
    page.press("f", 0);
    let (edge, word) = (page.find(".chosen .edge.start", ""), page.find(".unit", "from"));
    page.drag([edge[0] - 3.0, edge[1]], word, 0);
    assert_eq!(page.marks("#line")[1], "ip:from 192.0.2.");

    page.press("/", 0);
    page.insert("SSHD[10007");
    page.press("Enter", 0);
    page.shows("#content", "1 different line found.");
    page.click("#content .line", "");
    page.shows("#place", "raw.log:8");

    // A label keeps its colour and its key through renaming, and through another's deletion. A second tab follows.
    let mut other = Browser::open(&dir, &url(&server));
    let chip = |label| {
        format!(
            "((chip) => [chip.style.cssText, chip.lastChild.textContent])(document.querySelector('.chip[data-label={label}]'))"
        )
    };
    let before = page.eval(&chip("ip"));
    page.click("[aria-label='Edit ip']", "");
    page.eval("document.querySelector('#name').value = 'source.ip'");
    page.press("Enter", 0);
    page.shows("#status", "source.ip is saved");
    page.click("[aria-label='Edit user']", "");
    page.click("#delete", "Delete");
    page.click("#confirm", "");
    page.shows("#status", "user is deleted");
    assert_eq!(page.eval(&chip("\"source.ip\"")), before);
    assert_eq!(saved(&dir, "t")[0], ["time:Dec 24 18:02:11", "source.ip:192.0.2.77"]);
    other.shows("#label-list", "source.ip");
    assert_eq!(page.eval("document.documentElement.scrollWidth <= 1024"), true);
    page.assert_clean(&server.address);
}

#[test]
#[ignore = "needs Chromium"]
fn selecting_bad_labels_and_undoing_from_far_down_the_page_are_as_expected() {
    let dir = TestDir::new();
    dir.write("raw", lines(40).join("\n"));
    let server = start(&dir, "raw -o t.fsner --profile logs");
    let mut page = Browser::open(&dir, &url(&server));
    let is_seen = |selector: &str| {
        format!(
            "((node) => (({{x, y, height}}) => node.contains(document.elementFromPoint(x + 5, y + height / 2)))\
             (node.getClientRects()[0]))(document.querySelector({selector:?}))"
        )
    };
    page.click(".unit", "192.0.2.77");
    let before = page.find(".unit", "from");
    page.drag(before, before, SHIFT);
    assert_eq!(page.selected(), "from 192.0.2.77");
    for (label, fault) in [("run as".to_owned(), "no spaces"), ("x".repeat(300), "the most is 255")] {
        page.name(&label);
        page.shows("#status", fault);
        page.holds(&is_seen("#status"));
        page.eval("document.querySelector('#label').value = ''");
        page.press("Escape", 0);
    }

    // A label is made by its name, and given again by its button.
    page.click(".unit", "carol");
    page.name("user");
    page.shows("#status", "“carol”: user");
    page.click(".unit", "web1");
    page.click("#labels button", "user");
    assert_eq!(page.marks("#line"), ["user:web1", "user:carol"]);
    page.click("#remove", "");

    // Undoing and redoing bring the line back into view from the end of a long list.
    page.press("/", 0);
    page.insert("carol");
    page.press("Enter", 0);
    page.shows("#content", "different lines found");
    page.press("Escape", 0);
    for (key, modifiers, said, marks) in [("z", CTRL, "Undone", 2), ("Z", CTRL | SHIFT, "Redone", 1)] {
        page.eval("scrollTo(0, document.body.scrollHeight)");
        assert_eq!(page.eval(&is_seen("#line")), false);
        page.press(key, modifiers);
        page.shows("#status", said);
        page.holds(&is_seen("#line"));
        assert_eq!(page.marks("#line").len(), marks);
    }

    let (from, to) = (page.find(".unit", "Failed"), page.find(".unit", "for"));
    page.drag_finger(from, to);
    assert_eq!(page.selected(), "Failed password for");
    page.assert_clean(&server.address);
}

#[test]
#[ignore = "needs Chromium"]
fn text_stays_text_and_a_killed_server_costs_no_work() {
    let dir = TestDir::new();
    dir.write("<b>raw", HOSTILE);
    let server = start(&dir, "<b>raw -o t.fsner --profile logs");
    let (address, mut page) = (server.address.clone(), Browser::open(&dir, &url(&server)));
    page.click(".unit", "zoë");
    page.name("user");
    page.shows("#line mark", "zoë");
    drop(server);
    page.press("Enter", 0);
    page.shows("#alert", "Not saved: the server cannot be reached");
    page.shows("#saved", "Cannot save");

    let _server = start(&dir, &format!("<b>raw -o t.fsner --profile logs --listen {address}"));
    page.holds("document.querySelector('#input').textContent.includes('<b>raw')");
    accept_line(&mut page, 1);
    assert_eq!(saved(&dir, "t"), [["user:zoë"]]);
    for tab in ["Accepted", "Patterns", "Redaction"] {
        page.click("#tabs button", tab);
        page.shows("#content", "<script>");
    }
    assert_eq!(page.eval("document.querySelectorAll('body :is(img, script, b)').length"), 0);
    page.assert_clean(&address);
}

#[test]
#[ignore = "needs Chromium"]
fn in_prose_names_give_first_guesses_and_contradictions_and_curves_show() {
    let dir = TestDir::new();
    dir.write("raw", "Maria Lopez flew to Madrid.\n");
    let server = start(&dir, "raw -o t.fsner --profile prose");
    let mut page = Browser::open(&dir, &url(&server));
    page.shows("#reason", "name what to find");
    page.name("person");
    page.shows("#status", "There is a label person");
    page.insert("city");
    page.press("Enter", 0);
    page.shows("#labels", "city");
    page.shows("#line [data-label=person]", "Maria Lopez");
    page.press("Escape", 0);
    page.press("s", 0);
    page.shows("#empty", "skipped");
    assert!(saved(&dir, "t").is_empty());

    for (person, city) in
        [("Tom Reyes", "Oslo"), ("Ida Berg", "Porto"), ("Ana Ruiz", "Paris"), ("Paris", "Leeds"), ("Li Wei", "Lima")]
    {
        accept(&server, &format!("[{person}](person) moved to [{city}](city)."));
    }
    page.shows("#quality", "Cross-validated on 5 accepted lines");
    page.click("#tabs button", "Curves");
    page.holds("document.querySelectorAll('#content [data-label=city] circle').length === 2");
    page.shows("#verdict", "more");
    page.click("#tabs button", "Warnings");
    page.shows("#content", "“Paris” is person in one line, and city in another");
    page.assert_clean(&server.address);
}

#[test]
#[ignore = "needs Chromium"]
fn a_raw_log_opens_outlined_and_one_line_serves_its_whole_kind() {
    let dir = TestDir::new();
    let users = ["ida", "bo", "mira", "tom", "ana", "li"];
    let line = |n: usize| {
        format!(
            "Dec 24 18:03:{:02} web1 app[7]: job {} ran for {} on 10.0.0.{n}\n",
            n,
            users[n % 6],
            users[(n / 6) % 6]
        )
    };
    dir.write("raw.log", String::from_iter((0..36).map(line)) + "Dec 24 18:04:00 web1 app[7]: stopped\n");
    let server = start(&dir, "raw.log -o t.fsner");
    let mut page = Browser::open(&dir, &url(&server));
    page.shows("#content .line", "36 lines like it");
    page.click("#line u[data-name=time] .unit", "24");
    page.press("k", 0);
    page.shows("#line [data-label=time]", "Dec 24 18:03:");
    page.click("#line u[data-name=ip]", "");
    page.name("client");
    page.shows("#line [data-label=client]", "10.0.0.");
    accept_line(&mut page, 1);
    page.shows("#quality", "97.2%");
    page.click("#finish", "");
    page.shows("#command", "--format fields");
    let last = &rows(&dir.run("tag t.fsner raw.log", ""))[35];
    assert_eq!(
        (marks_of(last), &last["exact"]),
        (vec!["time:Dec 24 18:03:35".into(), "client:10.0.0.35".into()], &json!(true))
    );
    assert_eq!((saved(&dir, "t").len(), rows(&dir.run("convert t.fsner", "")).len()), (1, 1));
}

#[test]
#[ignore = "needs Chromium"]
fn a_part_of_a_value_can_be_named_and_an_address_that_was_never_asked_about_is_shown() {
    let dir = TestDir::new();
    let line = |n: usize| {
        let via = if n == 20 { "192.0.2.7" } else { "" };
        format!("Dec 24 18:03:{n:02} fw app[7]: src=10.0.0.{n}/80{n} file=/srv/site{n}/index via=\"{via}\"\n")
    };
    dir.write("raw.log", String::from_iter((1..30).map(line)));
    let server = start(&dir, "raw.log -o t.fsner");
    let mut page = Browser::open(&dir, &url(&server));
    page.shows("#line u[data-name=src_port]", "80");
    page.click("#line u[data-name=src]", "");
    page.name("ip");
    page.shows("#line [data-label=ip]", "10.0.0.");
    (0..2).for_each(|_| page.click("#line u[data-name=file] .unit", "site"));
    page.name("site");
    page.holds("/^site\\d+$/.test(document.querySelector('#line [data-label=site]')?.textContent)");
    accept_line(&mut page, 1);
    page.shows("#reason", "“192.0.2.7”");
}

#[test]
#[ignore = "needs Chromium"]
fn a_folders_documents_are_offered_by_the_sentence_within_their_text() {
    let dir = TestDir::new();
    std::fs::create_dir(dir.path("letters")).unwrap();
    dir.write(
        "letters/a.txt",
        "Dear all,\n\nWe were very glad to meet your colleague Ida\nBerg in the spring. She will be writing to you.\n",
    );
    dir.write("letters/b.pdf", "%PDF-1.7\n\0\0\0");
    let server = start(&dir, "--documents letters -o t.fsner");
    let mut page = Browser::open(&dir, &url(&server));
    page.shows("#input", "3 sentences · 1 file passed over");
    page.click("#content .line", "We were very glad");
    page.shows("#line", "colleague Ida Berg in the spring.");
    page.shows("#before", "Dear all,");
    page.shows("#after", "She will be writing");
    page.select("Ida", "Berg");
    page.name("person");
    page.shows("#line [data-label=person]", "Ida Berg");
    accept_line(&mut page, 1);
    page.click("#finish", "");
    page.shows("#command", "fsner tag t.fsner letters --documents --out-dir t.tagged");
    assert_eq!(marks_of(&rows(&dir.run("tag t.fsner letters/a.txt --documents", ""))[0]), ["person:Ida\nBerg"]);
}

#[test]
#[ignore = "it rewrites docs/label.png"]
fn screenshot() {
    let dir = TestDir::new();
    std::fs::copy(checkout("examples/auth.log"), dir.path("auth.log")).unwrap();
    let server = start(&dir, "auth.log -o auth.fsner");
    let examples = dir.read("ssh.txt");
    for kind in ["Failed password", "Accepted"] {
        accept(&server, examples.lines().find(|line| line.contains(kind)).unwrap());
    }
    assert_eq!(settled(&server)["problem"], json!(null));
    let mut page = Browser::open(&dir, &url(&server));
    page.resize(1180, 640);
    page.click("#line [data-label=pid]", "");
    page.photograph(&checkout("docs/label.png"));
}
