// A host's whole round, in memory: it chooses lines, learns, signs, and reads events, records and streams.
#undef NDEBUG
#include <fsner.hpp>

#include <cassert>

namespace {

const std::string examples = "12:00:01 login by [ana](user) from [10.2.3.4](ip)\n"
                             "12:00:07 login by [bo](user) from [10.9.8.7](ip)\n";
const std::string line = "12:30:00 login by kim from 192.0.2.7";
const std::string redacted = "12:30:00 login by <user> from <ip>";

template <class Call> fsner_status status_of(Call call) {
    try {
        call();
    } catch (const fsner::Error &error) {
        return error.status();
    }
    return FSNER_OK;
}

std::string learn() { return fsner::learn(examples, fsner::LearnOptions().profile("logs").name("logins")); }

void an_engine_with_trusted_keys_takes_what_its_host_signs() {
    const std::string key = fsner::keygen(), table = learn();
    assert(key != fsner::keygen());
    const auto options = fsner::Options().trust(fsner::public_key(key));
    const auto engine = fsner::Engine::open_memory(fsner::sign(table, key), options);
    assert(engine.redact(line) == redacted);
    assert(status_of([&] { engine.reload_memory(table); }) == FSNER_UNTRUSTED);
    assert(status_of([&] { engine.reload_memory(fsner::sign(table, fsner::keygen())); }) == FSNER_UNTRUSTED);
    assert(status_of([&] { fsner::sign(table, fsner::public_key(key)); }) == FSNER_INVALID_ARGUMENT);
}

void suggestions_are_the_lines_that_the_table_cannot_parse(const fsner::Engine &engine) {
    const std::string lines = "\xEF\xBB\xBF" + line + "\r\n\r\n12:31:00 the disk is full\r\n";
    assert(fsner::suggest(lines, 5).size() == lines.size() - 7);
    const std::string inexact = fsner::suggest(lines, 5, &engine);
    assert(inexact.find("12:31:00") == 0 && inexact.find('\n') == inexact.size() - 1);
    assert(fsner::suggest(lines, 0).empty() && fsner::suggest({}, 5).empty());
    const std::string mail = "Content-Transfer-Encoding: quoted-printable\r\n\r\nWe were glad to meet Zo=C3=AB Be=\r\nrg. She left.";
    assert(fsner::sentences(mail, "mail").find("We were glad to meet Zoë Berg.\nShe left.\n") != std::string::npos);
    assert(status_of([] { fsner::sentences("", "pdf"); }) == FSNER_INVALID_ARGUMENT);
}

void events_take_in_the_lines_that_continue_them(const fsner::Engine &engine) {
    fsner::Events by_table(engine), by_regex("^12"), bounded("^12", 40);
    for (fsner::Events *events : {&by_table, &by_regex}) {
        assert(!events->push(line + "\r\n") && !events->push("  at main"));
        assert(events->push(line) == line + "\n  at main");
        assert(events->flush() == line && !events->flush());
    }
    assert(!bounded.push(line) && bounded.push("  at main") == line);
    assert(status_of([] { fsner::Events("("); }) == FSNER_INVALID_ARGUMENT);
}

void records_come_back_as_they_were_spelt(const fsner::Engine &engine) {
    const auto around = [](const std::string &text) { return R"({"n": 1.50, "log": {"m": ")" + text + "\"}"; };
    const auto options = fsner::RenderOptions().field("log.m", "x").redaction(fsner::RedactOptions());
    const auto added = R"(,"x":{"redacted":2,"exact":true,"pattern":")" + std::string(engine.tag(line).pattern());
    assert(engine.render(around(line) + "}", options) == around(redacted) + added + "\"}}");
    assert(status_of([&] { engine.render(line, options); }) == FSNER_BAD_RECORD);
    assert(engine.render(line, fsner::RenderOptions().fields(fsner::FieldsOptions())) == engine.fields(line));
    assert(engine.render(line).find(R"({"start":18,"end":21,"label":"user")") != std::string::npos);
    const auto strict = fsner::RenderOptions().strict(true).redaction(fsner::RedactOptions());
    assert(engine.render("kim has left", strict) == "<withheld: not exact>");
}

void streams_give_redaction_and_fields(const fsner::Engine &engine) {
    auto stream = engine.stream();
    assert(stream.submit(line) && stream.submit(line) && stream.submit(line));
    stream.finish();
    assert(stream.receive_redacted(fsner::RedactOptions()) == redacted);
    assert(status_of([&] { stream.receive_redacted(fsner::RedactOptions().label("usr")); }) == FSNER_INVALID_ARGUMENT);
    assert(stream.receive_fields(fsner::FieldsOptions()) == engine.fields(line));
    bool ended = false;
    assert(!stream.receive_fields(fsner::FieldsOptions(), std::nullopt, &ended) && ended);
}

void a_raw_log_gives_a_table_and_what_is_new_since() {
    const std::string lines = "12:00:01 INFO sent n=1\n12:00:02 WARN sent n=2\n";
    const auto engine = fsner::Engine::open_memory(fsner::discover(lines));
    const auto spans = engine.tag("13:00:00 INFO sent n=3");
    assert(spans.exact() && fsner::discover_kinds(lines).find(spans.pattern()) != std::string::npos);
    assert(fsner::discover_kinds(lines, &engine).empty() && !engine.tag(line).pattern());
    const std::string fields = engine.fields("13:00:00 INFO sent n=3", fsner::FieldsOptions().all_keys(true).keep_text(true));
    assert(fields.find(R"("keys":{"n":"3"})") != std::string::npos && fields.find("sent n=3") != std::string::npos);
    assert(status_of([] { fsner::discover(""); }) == FSNER_BAD_EXAMPLES);
    assert(status_of([] { fsner::LearnOptions().type("n", "integer"); }) == FSNER_INVALID_ARGUMENT);
}

} // namespace

int main() {
    an_engine_with_trusted_keys_takes_what_its_host_signs();
    a_raw_log_gives_a_table_and_what_is_new_since();
    const auto engine = fsner::Engine::open_memory(learn());
    suggestions_are_the_lines_that_the_table_cannot_parse(engine);
    events_take_in_the_lines_that_continue_them(engine);
    records_come_back_as_they_were_spelt(engine);
    streams_give_redaction_and_fields(engine);
    assert(status_of([] { fsner::LearnOptions().profile("auto").kind("user", "human"); }) == FSNER_INVALID_ARGUMENT);
}
