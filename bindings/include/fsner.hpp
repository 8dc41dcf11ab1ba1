// fsner for C++17: ownership and string_view over fsner.h, whose rules on threads and lifetimes hold here too.
// A failure throws fsner::Error.
#ifndef FSNER_HPP
#define FSNER_HPP

#include <fsner.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace fsner {

class Error : public std::runtime_error {
public:
    Error(fsner_status status, const char *message) : std::runtime_error(message), status_(status) {}
    fsner_status status() const noexcept { return status_; }

private:
    fsner_status status_;
};

namespace detail {

template <class T, void (*Free)(T *)> struct Deleter {
    void operator()(T *pointer) const noexcept { Free(pointer); }
};
template <class T, void (*Free)(T *)> using Owned = std::unique_ptr<T, Deleter<T, Free>>;

inline fsner_status check(fsner_status status, fsner_error *raw) {
    const Owned<fsner_error, fsner_error_free> error(raw);
    if (status != FSNER_OK && status != FSNER_AGAIN && status != FSNER_END) {
        throw Error(status, fsner_error_message(error.get()));
    }
    return status;
}

// Calls a function whose last argument is the error.
template <class Function, class... Arguments> fsner_status call(Function function, Arguments... arguments) {
    fsner_error *error = nullptr;
    const fsner_status status = function(arguments..., &error);
    return check(status, error);
}

inline int32_t timeout(std::optional<std::chrono::milliseconds> patience) {
    const int64_t most = std::numeric_limits<int32_t>::max();
    return patience ? static_cast<int32_t>(std::clamp<int64_t>(patience->count(), 0, most)) : FSNER_WAIT;
}

} // namespace detail

inline std::string_view version() noexcept { return fsner_version(); }

using Span = fsner_span;

// The part of `text` that a span covers.
inline std::string_view slice(std::string_view text, const Span &span) {
    return text.substr(span.start, span.end - span.start);
}

// One text's spans. They and their labels live as long as this does.
class Spans {
public:
    explicit Spans(fsner_spans *owned) noexcept : spans_(owned) {}

    size_t size() const noexcept { return fsner_spans_len(spans_.get()); }
    bool empty() const noexcept { return size() == 0; }
    const Span *begin() const noexcept { return fsner_spans_get(spans_.get(), 0); }
    const Span *end() const noexcept { return begin() + size(); }
    const Span &operator[](size_t index) const noexcept { return begin()[index]; }
    uint64_t revision() const noexcept { return fsner_spans_revision(spans_.get()); }
    bool unfamiliar() const noexcept { return fsner_spans_unfamiliar(spans_.get()); }

private:
    detail::Owned<fsner_spans, fsner_spans_free> spans_;
};

// See the fsner_options_* functions.
class Options {
public:
    Options &threads(size_t threads) { return set(fsner_options_set_threads, threads); }
    Options &device(const std::string &device) { return set(fsner_options_set_device, device.c_str()); }
    Options &device_number(uint32_t number) { return set(fsner_options_set_device_number, number); }
    Options &device_memory(uint64_t bytes) { return set(fsner_options_set_device_memory, bytes); }
    Options &precision(const std::string &precision) { return set(fsner_options_set_precision, precision.c_str()); }
    Options &runtime(const std::string &path) { return set(fsner_options_set_runtime, path.c_str()); }
    Options &encoder(const std::string &path) { return set(fsner_options_set_encoder, path.c_str()); }
    Options &min_score(float score) { return set(fsner_options_set_min_score, score); }
    Options &cache(bool cache) { return set(fsner_options_set_cache, cache); }
    Options &trust(const std::string &key) { return set(fsner_options_add_trusted_key, key.c_str()); }
    Options &table_name(const std::string &name) { return set(fsner_options_set_table_name, name.c_str()); }
    Options &min_revision(uint64_t revision) { return set(fsner_options_set_min_revision, revision); }
    Options &allow_rollback(bool allow) { return set(fsner_options_set_allow_rollback, allow); }

    const fsner_options *get() const noexcept { return options_.get(); }

private:
    template <class Function, class Value> Options &set(Function function, Value value) {
        detail::call(function, options_.get(), value);
        return *this;
    }

    detail::Owned<fsner_options, fsner_options_free> options_{fsner_options_new()};
};

// See the fsner_stream_* functions. With no `patience`, a call waits for ever.
class Stream {
public:
    explicit Stream(fsner_stream *owned) noexcept : stream_(owned) {}

    // False if the stream stayed full, and did not take the text.
    bool submit(std::string_view text, std::optional<std::chrono::milliseconds> patience = std::nullopt) {
        const int32_t timeout = detail::timeout(patience);
        return detail::call(fsner_stream_submit, stream_.get(), text.data(), text.size(), timeout) == FSNER_OK;
    }

    void finish() { detail::call(fsner_stream_finish, stream_.get()); }

    // Nothing at the end of a finished stream, or when `patience` runs out.
    std::optional<Spans> receive(std::optional<std::chrono::milliseconds> patience = std::nullopt) {
        fsner_spans *spans = nullptr;
        detail::call(fsner_stream_receive, stream_.get(), detail::timeout(patience), &spans);
        return spans ? std::optional<Spans>(std::in_place, spans) : std::nullopt;
    }

private:
    detail::Owned<fsner_stream, fsner_stream_free> stream_;
};

// One engine serves any number of threads.
class Engine {
public:
    explicit Engine(const std::string &table_path, const Options &options = Options()) {
        fsner_engine *engine = nullptr;
        detail::call(fsner_engine_open, table_path.c_str(), options.get(), &engine);
        engine_.reset(engine);
    }

    static Engine from_memory(std::string_view table, const Options &options = Options()) {
        fsner_engine *engine = nullptr;
        detail::call(fsner_engine_open_memory, table.data(), table.size(), options.get(), &engine);
        return Engine(engine);
    }

    Spans tag(std::string_view text) const {
        fsner_spans *spans = nullptr;
        detail::call(fsner_engine_tag, get(), text.data(), text.size(), &spans);
        return Spans(spans);
    }

    // Throws if any text fails.
    std::vector<Spans> tag_batch(const std::vector<std::string_view> &texts) const {
        std::vector<const char *> starts;
        std::vector<size_t> lens;
        for (const std::string_view text : texts) {
            starts.push_back(text.data());
            lens.push_back(text.size());
        }
        std::vector<fsner_spans *> raw(texts.size());
        std::vector<Spans> results;
        results.reserve(texts.size());
        fsner_error *error = nullptr;
        const fsner_status status =
            fsner_engine_tag_batch(get(), starts.data(), lens.data(), texts.size(), raw.data(), &error);
        for (fsner_spans *spans : raw) {
            results.emplace_back(spans);
        }
        detail::check(status, error);
        return results;
    }

    Stream stream() const {
        fsner_stream *stream = nullptr;
        detail::call(fsner_stream_open, get(), &stream);
        return Stream(stream);
    }

    void reload(const std::string &table_path) const { detail::call(fsner_engine_reload, get(), table_path.c_str()); }

    void reload_from_memory(std::string_view table) const {
        detail::call(fsner_engine_reload_memory, get(), table.data(), table.size());
    }

    std::string name() const { return fsner_table_name(table().get()); }
    uint64_t revision() const { return fsner_table_revision(table().get()); }

    std::vector<std::string> labels() const {
        const auto now = table();
        std::vector<std::string> labels;
        while (const char *label = fsner_table_label(now.get(), labels.size())) {
            labels.emplace_back(label);
        }
        return labels;
    }

    const fsner_engine *get() const noexcept { return engine_.get(); }

private:
    explicit Engine(fsner_engine *owned) noexcept : engine_(owned) {}

    detail::Owned<fsner_table, fsner_table_free> table() const {
        fsner_table *table = nullptr;
        detail::call(fsner_engine_table, get(), &table);
        return detail::Owned<fsner_table, fsner_table_free>(table);
    }

    detail::Owned<fsner_engine, fsner_engine_free> engine_;
};

} // namespace fsner

#endif
