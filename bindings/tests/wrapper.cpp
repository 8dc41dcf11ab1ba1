// Tests of the C++ wrapper's ownership and exceptions.
#include <fsner.hpp>

#include <cassert>
#include <fstream>
#include <sstream>

int main() {
    const std::string line = "Mar 17 09:00:21 web1 sshd[1]: Failed password for root from 10.40.7.50 port 30347 ssh2";
    std::ostringstream bytes;
    bytes << std::ifstream("ssh.fsner", std::ios::binary).rdbuf();
    std::vector<fsner::Spans> results;
    {
        auto options = fsner::Options().threads(1).min_score(0.1f);
        options.table_name("ssh").cache(false);
        const auto engine = fsner::Engine::open_memory(bytes.str(), options);
        const fsner::Table table = engine.table();
        results = engine.tag_batch({line, {}});
        engine.reload("renamed.fsner");
        assert(table.name() == "ssh" && table.revision() == 1 && table.labels().front() == "ip");
        assert(engine.table().revision() == 2 && engine.tag(line).revision() == 2 && !fsner::version().empty());

        fsner::Stream stream = engine.stream();
        bool ended = true;
        assert(!stream.receive(std::chrono::milliseconds(0), &ended) && !ended);
        stream.submit(line);
        stream.finish();
        assert(stream.receive()->size() == 5 && !stream.receive(std::nullopt, &ended) && ended);
        try {
            engine.reload_memory("not a table");
            assert(false);
        } catch (const fsner::Error &error) {
            assert(error.status() == FSNER_BAD_TABLE && std::string(error.what()).find("not a table") != line.npos);
        }
    }
    const auto learning = fsner::LearnOptions().extend_memory(bytes.str()).always("ticket", "OPS-\\d+").revision(9);
    fsner::save(fsner::learn("", learning), "extended.fsner");
    const fsner::Engine extended("extended.fsner", fsner::Options().map_in_place(true));
    assert(extended.redact("see OPS-12", fsner::RedactOptions().label("ticket")) == "<unknown> <ticket>");
    assert(extended.fields(line).find("\"port\":30347") != line.npos && extended.stream().fd() >= 0);
    assert(extended.table().revision() == 9);
    assert(results[1].empty() && results[1].begin() == results[1].end());
    assert(fsner::slice(line, results[0][2]) == "root" && std::string(results[0][2].label) == "user");
}
