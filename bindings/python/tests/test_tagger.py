import itertools
import multiprocessing
import os
import pickle
import re
import signal
import threading
from pathlib import Path

import fsner
import pytest

LINE = "Dec 24 18:02:11 web1 sshd[4242]: Failed password for carol from 192.0.2.77 port 50215 ssh2"


def found(spans):
    return [(span.label, spans.text[span.start : span.end]) for span in spans]


def test_the_readme_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "README.md").read_text(), re.DOTALL):
        exec(block, {})  # noqa: S102
    printed = capsys.readouterr().out
    assert all(part in printed for part in ["Ida Berg person", "to <person> at <email>.", "(Ida Berg, Porto)", "PERSON"])


def test_every_form_of_examples_gives_the_same_table(tmp_path):
    markup = ["😀 login of [zoë](user) ok", "login of [kim](user) ok"]
    file = tmp_path / "examples.txt"
    file.write_text("\n".join(markup))
    record = {"text": "😀 login of zoë ok", "spans": [{"start": 11, "end": 14, "label": "user"}]}
    forms = [file, str(file), [str(file)], file.read_text(), [record, ("login of kim ok", {"entities": [(9, 12, "user")]})]]
    first = fsner.learn(markup, profile="logs")
    forms.append(first.tag_many(["😀 login of zoë ok", "login of kim ok"]))
    assert {bytes(fsner.learn(form, profile="logs")) for form in forms} == {bytes(first)}


def test_a_table_is_extended_saved_and_reloaded(ssh, examples, tmp_path):
    more = fsner.learn(add=ssh, always={"ticket": r"OPS-\d+"}, recognise={"mail": "email"}, never="carol")
    more.save(tmp_path / "more.fsner")
    running = fsner.open(bytes(ssh))
    with pytest.raises(fsner.TableError, match="not a table"):
        running.reload(examples / "ssh.txt")
    assert ("user", "carol") in found(running.tag(LINE))
    running.reload(tmp_path / "more.fsner")
    assert (running.name, running.revision) == ("ssh", 2)
    # The line is not exact, so the words that no example has go too.
    closed = LINE.replace("web1", "<unknown>").replace("192.0.2.77", "<unknown>")
    assert running.redact(f"{LINE} OPS-1 a@example.org", labels=["user", "ticket", "mail"]) == f"{closed} <ticket> <mail>"


def test_an_older_revision_takes_allow_rollback(ssh):
    newer = bytes(fsner.learn(add=ssh, never="carol"))
    with pytest.raises(fsner.UntrustedError, match="below the running 2"):
        fsner.open(newer).reload(bytes(ssh))
    running = fsner.open(newer, allow_rollback=True)
    running.reload(bytes(ssh))
    assert running.revision == 1


def test_a_table_of_private_examples_is_saved_private(tmp_path):
    (examples := tmp_path / "examples.txt").write_text("login of [ana](user) ok")
    examples.chmod(0o600)
    fsner.learn(add=fsner.learn(examples, profile="logs"), never="root").save(tmp_path / "t.fsner")
    assert (tmp_path / "t.fsner").stat().st_mode & 0o077 == 0


def test_offsets_index_the_string_whatever_it_holds(names):
    text = "😀😀 \ud83d Yesterday Zoë Müller\udc80 flew to Porto \ufffd\udfff"
    spans = names.tag(text)
    assert found(spans)[-1] == ("place", "Porto") and spans[0].text.startswith("Zoë Müller")
    assert [span.text for span in spans] == [text for _, text in found(spans)]
    assert next(names.tag_many([text])) == spans == list(spans)
    assert names.redact(text) == "😀😀 \ud83d Yesterday <person> flew to <place> \ufffd\udfff"


def test_fields_redaction_and_scores(ssh, examples):
    fields = ssh.fields(LINE, year=2026, zone="UTC")
    assert (fields["port"], fields["time"]) == (50215, "2026-12-24T18:02:11Z")
    assert fields["fsner"] == {"exact": True, "pattern": ssh.tag(LINE).pattern}
    assert "<user:b00beac601c661d8>" in ssh.redact(LINE, labels="user", key="a secret that is long enough")
    assert ssh.redact("usb 1-1: new device", strict=True) == "<withheld: not exact>"
    assert ssh.tag(LINE).exact and ssh.tag("usb 1-1: new device").unfamiliar
    scores = ssh.evaluate([LINE.replace("carol", "[carol](user)").replace("web1", "[web1](host)")])
    assert (scores["recall"], scores["precision"], scores["labels"]["host"]["leaked"]) == (0.5, 0.2, 1.0)


def test_errors_name_their_cause(ssh):
    for kind, cause, attempt in [
        (OSError, "absent.fsner", lambda: fsner.open("absent.fsner")),
        (fsner.ExamplesError, "examples:2", lambda: fsner.learn(["[a](x)", "[a [b](x)](y)"])),
        (ValueError, "examples:2", lambda: fsner.learn(["[a](x)", {"text": "a", "spans": [[0, 5, "x"]]}])),
        (fsner.ExamplesError, "only one", lambda: fsner.learn(["at [1](x)"], encoder="none", strict=True)),
        (fsner.OptionsError, "no label", lambda: ssh.redact(LINE, labels=["usr"])),
        (fsner.OptionsError, "from 0 to 1", lambda: fsner.open(bytes(ssh), min_score=2)),
        (TypeError, "no option 'thread'", lambda: fsner.open(bytes(ssh), thread=2)),
        (TypeError, "many texts", lambda: ssh.tag_many(LINE)),
    ]:
        with pytest.raises(kind, match=cause):
            attempt()
    with pytest.warns(fsner.FsnerWarning, match="only one example"):
        fsner.learn(["at [1](x)"], encoder="none")


def test_tag_many_is_lazy_ordered_and_answers_what_came_before_an_error(ssh):
    numbers = itertools.count(1000)
    results = ssh.tag_many(LINE.replace("4242", str(number)) for number in numbers)
    assert next(results)[1].text == "1000" and next(numbers) == 1001
    assert [int(spans[1].text) for spans in itertools.islice(results, 5000)] == list(range(1002, 6002))
    assert list(ssh.tag_many([])) == []
    results = ssh.tag_many([LINE, "", LINE, None, LINE])
    assert [len(next(results)) for _ in range(3)] == [5, 0, 5]
    with pytest.raises(TypeError, match="must be a str"):
        next(results)


@pytest.mark.parametrize("call", [lambda tagger, text: tagger.tag(text), lambda tagger, text: list(tagger.tag_many([text]))])
def test_ctrl_c_is_answered_and_other_threads_run_meanwhile(names, call):
    hours_of_work = " ".join(f"Then Ida Berg paid {number} euros in Porto." for number in range(1_000_000))
    # A job that a shell starts in the background inherits an order to ignore the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        call(names, hours_of_work)
    assert len(names.tag("Ida Berg left.")) == 1


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_taggers_and_results_go_between_processes(names, method):
    texts = ["Ida Berg flew to Porto.", "It rains."]
    unfinished = names.tag_many(texts * 100)
    expected = [next(unfinished), next(unfinished)]
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(names.tag, texts).get(120) == expected
    assert pickle.loads(pickle.dumps(expected[0])).text == texts[0]


def test_text_stays_text_in_a_notebook(names):
    html = names.tag("<script>alert(1)</script> Then Ida Berg left.")._repr_html_()
    assert "<script>" not in html and re.search("<mark .*Ida Berg.*person.*</mark>", html)
