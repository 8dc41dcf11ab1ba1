// Does the C++ wrapper own what it should, and throw what it should?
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
        const auto engine = fsner::Engine::from_memory(bytes.str(), fsner::Options().threads(1).min_score(0.1f));
        assert(engine.name() == "ssh" && engine.labels().front() == "ip" && !fsner::version().empty());
        results = engine.tag_batch({line, {}});
        engine.reload("renamed.fsner");
        assert(engine.revision() == 2 && engine.tag(line).revision() == 2);
        try {
            engine.reload_from_memory("not a table");
            assert(false);
        } catch (const fsner::Error &error) {
            assert(error.status() == FSNER_BAD_TABLE && std::string(error.what()).find("not a table") != line.npos);
        }
    }
    assert(results[1].empty() && results[1].begin() == results[1].end());
    assert(fsner::slice(line, results[0][2]) == "root" && std::string(results[0][2].label) == "user");
}
