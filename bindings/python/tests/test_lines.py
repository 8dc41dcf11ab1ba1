import json
import pickle

import fsner
import pytest

LINE = "12:30:00 login by kim from 192.0.2.7"
OTHER = "12:31:00 the disk is full"


@pytest.fixture(scope="module")
def logins():
    examples = ["12:00:01 login by [ana](user) from [10.2.3.4](ip)", "12:00:07 login by [bo](user) from [10.9.8.7](ip)"]
    return fsner.learn(examples, profile="logs")


def test_suggestions_are_what_the_table_cannot_parse(logins, tmp_path):
    path = tmp_path / "raw.log"
    path.write_bytes(f"{LINE}\r\n\r\n{OTHER}\r\n".encode("utf-16"))
    assert sorted(fsner.suggest(path)) == [LINE, OTHER]
    [inexact] = fsner.suggest(iter([LINE + "\n", OTHER + "\n"]), tagger=logins)
    assert inexact.startswith("12:31:00")
    with pytest.raises(fsner.TextError, match="not JSON"):
        fsner.suggest([LINE], field="m")


def test_a_documents_sentences_are_whole_and_without_markup():
    letter = "We were very glad to meet your colleague Zoë\nBerg in the spring. She will be writing."
    whole = ["We were very glad to meet your colleague Zoë Berg in the spring.", "She will be writing."]
    assert fsner.sentences(letter) == fsner.sentences(f"<p>{letter}</p>".encode(), syntax="xml") == whole
    with pytest.raises(fsner.OptionsError, match="pdf"):
        fsner.sentences(letter, syntax="pdf")


def test_events_keep_their_later_lines(logins):
    lines = [LINE + "\n", "  at \udc80\n", LINE]
    assert list(logins.events(lines)) == [LINE + "\n  at \udc80", LINE]
    assert list(logins.events(lines, start="at")) == [LINE, "  at \udc80\n" + LINE]
    with pytest.raises(fsner.OptionsError):
        logins.events(lines, start="(")


def test_records_come_back_as_they_were_spelt(logins):
    record = f'{{"n": 1.50, "m": "{LINE}"}}'
    assert logins.redact_record(record, "m").startswith('{"n": 1.50, "m": "12:30:00 login by <user> from <ip>",')
    spans = json.loads(logins.tag_record(record, "m"))["fsner"]["spans"]
    assert [span["text"] for span in spans] == ["kim", "192.0.2.7"]
    assert json.loads(logins.record_fields(record, "m", into="x"))["x"]["user"] == "kim"
    with pytest.raises(fsner.TextError, match="lacks the field"):
        logins.redact_record(record, "msg")


def test_a_kind_needs_its_label():
    with pytest.raises(fsner.OptionsError, match="no label"):
        fsner.learn(["Ask [Ida](who) now.", "Ask [Bo](who)."], kinds={"whom": "person"}, encoder="none", profile="auto")


def test_a_raw_log_gives_its_kinds_and_a_tagger(tmp_path):
    path = tmp_path / "raw.log"
    path.write_text("12:00:01 INFO sent n=1\n12:00:02 WARN sent n=2\n")
    found = fsner.discover(path)
    [kind], tagger = found.kinds, found.tagger()
    assert (kind["count"], found.lines, found.unplaced_lines) == (2, 2, 0)
    assert pickle.loads(pickle.dumps(tagger.tag("13:00:00 INFO sent n=3"))).pattern == kind["pattern"]
    fields = tagger.fields("13:00:00 INFO sent n=3", all_keys=True, keep_text=True)
    assert (fields["n"], fields["keys"], fields["fsner"]["text"]) == (3, {"n": "3"}, "13:00:00 INFO sent n=3")
    assert fsner.discover(path, tagger=tagger).known_lines == 2


def test_a_type_may_be_chosen():
    tagger = fsner.learn(["12:00:01 parcel to [94110](zip)"], types={"zip": "string"}, profile="logs")
    assert tagger.fields("12:00:02 parcel to 02134")["zip"] == "02134"
