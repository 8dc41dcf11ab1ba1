// Tags the lines of standard input on all cores, and prints their spans in order. One thread feeds and drains the
// stream: when it is full, a result is taken out to make room.
//
//     c++ -std=c++17 stream.cpp $(pkg-config --cflags --libs fsner) -Wl,-rpath,PREFIX/lib -o stream
//     ./stream ssh.fsner < auth.log
#include <fsner.hpp>

#include <deque>
#include <iostream>

int main(int argc, char **argv) try {
    if (argc != 2) {
        std::cerr << "usage: stream TABLE < TEXT\n";
        return 2;
    }
    const fsner::Engine engine(argv[1]);
    fsner::Stream stream = engine.stream();
    std::deque<std::string> waiting;
    size_t number = 0;
    const auto print_next = [&] {
        const fsner::Spans spans = stream.receive().value();
        number++;
        for (const fsner::Span &span : spans) {
            std::cout << number << '\t' << span.label << '\t' << fsner::slice(waiting.front(), span) << '\n';
        }
        waiting.pop_front();
    };
    for (std::string line; std::getline(std::cin, line);) {
        while (!stream.submit(line, std::chrono::milliseconds(0))) {
            print_next();
        }
        waiting.push_back(line);
    }
    stream.finish();
    while (!waiting.empty()) {
        print_next();
    }
} catch (const fsner::Error &error) {
    std::cerr << "stream: " << error.what() << '\n';
    return 1;
}
