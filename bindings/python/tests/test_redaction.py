import json

import fsner
import pytest


@pytest.fixture(scope="module")
def pii():
    return fsner.open("builtin:pii", hide_lists={"project": ["blue heron"]}, keep_list=["help@example.org"])


def test_a_vault_gives_the_text_and_a_streamed_answer_back(pii, tmp_path):
    text, vault = "Ida Berg wrote from ida@example.org. Ask Berg about <email_1>.", fsner.Vault(tmp_path / "vault")
    safe = pii.redact(text, vault=vault)
    assert safe == "<person_1> wrote from <email_1>. Ask <person_1b> about <literal_1>."
    assert vault.restore(safe) == fsner.Vault(tmp_path / "vault").restore(safe) == text
    assert list(vault.restore_stream(["Dear <PER", "SON_1>", ", hi"])) == ["Dear ", "Ida Berg, hi"]
    with pytest.warns(fsner.FsnerWarning, match="<person_9>"):
        assert vault.restore(b"<person_9>") == b"<person_9>"


def test_files_keep_their_shape_and_lists_are_heeded(pii):
    assert pii.redact("surname,n\nrose,3\n", syntax="csv") == "surname,n\n<person>,3\n"
    mail = b"Content-Type: text/plain; charset=latin1\n\nthe caf\xe9 bill is for ida@example.org"
    assert pii.redact(mail, syntax="mail") == mail.replace(b"ida@example.org", b"<email>")
    assert pii.redact("mail help@example.org about BLUE heron") == "mail help@example.org about <project>"
    record = json.loads(pii.redact_record('{"a":{"pin":4821},"b":"x@example.org","c":"y@example.org"}', ["a.*", "b"]))
    assert (record["a"], record["b"], record["c"]) == ({"pin": "<secret>"}, "<email>", "y@example.org")
    with pytest.raises(fsner.TextError, match="image"):
        pii.redact(b"\x89PNG\r\n")
