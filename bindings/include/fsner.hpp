// fsner for C++17: ownership and string_view over fsner.h, whose rules on threads and lifetimes hold here too.
// A failure throws fsner::Error.
#ifndef FSNER_HPP
#define FSNER_HPP

#if !defined(__cpp_exceptions) && !defined(__EXCEPTIONS)
#error "fsner.hpp reports failures by exceptions. Without them, include fsner.h, whose functions return a status."
#else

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
#include <utility>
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

inline std::optional<std::string> take(fsner_bytes *raw) {
    const Owned<fsner_bytes, fsner_bytes_free> bytes(raw);
    if (!raw) {
        return std::nullopt;
    }
    return std::string(reinterpret_cast<const char *>(fsner_bytes_data(raw)), fsner_bytes_len(raw));
}

// Calls a function whose last arguments are its bytes, which may be NULL, and the error.
template <class Function, class... Arguments>
std::optional<std::string> any_bytes_from(Function function, Arguments... arguments) {
    fsner_bytes *raw = nullptr;
    call(function, arguments..., &raw);
    return take(raw);
}

template <class Function, class... Arguments> std::string bytes_from(Function function, Arguments... arguments) {
    return any_bytes_from(function, arguments...).value();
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
    bool exact() const noexcept { return fsner_spans_exact(spans_.get()); }
    const char *pattern() const noexcept { return fsner_spans_pattern(spans_.get()); }
    bool unfamiliar() const noexcept { return fsner_spans_unfamiliar(spans_.get()); }

private:
    detail::Owned<fsner_spans, fsner_spans_free> spans_;
};

// A setter chains on a variable, and on a temporary, which it hands on: `auto options = Options().threads(2);`.
#define FSNER_SETTER(name, Value, function, ...)             \
    Self &name(Value value) & {                              \
        detail::call(function, options_.get(), __VA_ARGS__); \
        return *this;                                        \
    }                                                        \
    Self name(Value value) && { return std::move(name(value)); }

#define FSNER_PAIR_SETTER(name, function)                                      \
    Self &name(const std::string &first, const std::string &second) & {        \
        detail::call(function, options_.get(), first.c_str(), second.c_str()); \
        return *this;                                                          \
    }                                                                          \
    Self name(const std::string &first, const std::string &second) && { return std::move(name(first, second)); }

// See the fsner_options_* functions.
class Options {
    using Self = Options;

public:
    FSNER_SETTER(threads, size_t, fsner_options_set_threads, value)
    FSNER_SETTER(device, const std::string &, fsner_options_set_device, value.c_str())
    FSNER_SETTER(device_number, uint32_t, fsner_options_set_device_number, value)
    FSNER_SETTER(device_memory, uint64_t, fsner_options_set_device_memory, value)
    FSNER_SETTER(cuda_graphs, bool, fsner_options_set_cuda_graphs, value)
    FSNER_SETTER(precision, const std::string &, fsner_options_set_precision, value.c_str())
    FSNER_SETTER(runtime, const std::string &, fsner_options_set_runtime, value.c_str())
    FSNER_SETTER(encoder, const std::string &, fsner_options_set_encoder, value.c_str())
    FSNER_SETTER(min_score, float, fsner_options_set_min_score, value)
    FSNER_SETTER(label, const std::string &, fsner_options_add_label, value.c_str())
    FSNER_PAIR_SETTER(hide_list, fsner_options_add_hide_list)
    FSNER_SETTER(keep_list, const std::string &, fsner_options_add_keep_list, value.c_str())
    FSNER_SETTER(map_in_place, bool, fsner_options_set_map_in_place, value)
    FSNER_SETTER(cache, bool, fsner_options_set_cache, value)
    FSNER_SETTER(multiline, bool, fsner_options_set_multiline, value)
    FSNER_SETTER(trust, const std::string &, fsner_options_trust, value.c_str())
    FSNER_SETTER(table_name, const std::string &, fsner_options_set_table_name, value.c_str())
    FSNER_SETTER(min_revision, uint64_t, fsner_options_set_min_revision, value)
    FSNER_SETTER(allow_rollback, bool, fsner_options_set_allow_rollback, value)

    const fsner_options *get() const noexcept { return options_.get(); }

private:
    detail::Owned<fsner_options, fsner_options_free> options_{fsner_options_new()};
};

// See the fsner_learn_options_* functions.
class LearnOptions {
    using Self = LearnOptions;

public:
    FSNER_SETTER(extend, const std::string &, fsner_learn_options_extend, value.c_str())
    FSNER_SETTER(extend_memory, std::string_view, fsner_learn_options_extend_memory, value.data(), value.size())
    FSNER_SETTER(name, const std::string &, fsner_learn_options_set_name, value.c_str())
    FSNER_SETTER(profile, const std::string &, fsner_learn_options_set_profile, value.c_str())
    FSNER_SETTER(method, const std::string &, fsner_learn_options_set_method, value.c_str())
    FSNER_SETTER(speed, const std::string &, fsner_learn_options_set_speed, value.c_str())
    FSNER_SETTER(encoder, const std::string &, fsner_learn_options_set_encoder, value.c_str())
    FSNER_SETTER(format, const std::string &, fsner_learn_options_set_format, value.c_str())
    FSNER_SETTER(field, const std::string &, fsner_learn_options_set_field, value.c_str())
    FSNER_SETTER(tag_names, const std::string &, fsner_learn_options_set_tag_names, value.c_str())
    FSNER_SETTER(encoding, const std::string &, fsner_learn_options_set_encoding, value.c_str())
    FSNER_SETTER(revision, uint64_t, fsner_learn_options_set_revision, value)
    FSNER_SETTER(keep_examples, bool, fsner_learn_options_set_keep_examples, value)
    FSNER_SETTER(strict, bool, fsner_learn_options_set_strict, value)
    FSNER_SETTER(engine_options, const Options &, fsner_learn_options_set_engine_options, value.get())
    FSNER_SETTER(never, const std::string &, fsner_learn_options_add_never, value.c_str())
    FSNER_PAIR_SETTER(label, fsner_learn_options_add_label)
    FSNER_PAIR_SETTER(always, fsner_learn_options_add_always)
    FSNER_PAIR_SETTER(recogniser, fsner_learn_options_add_recogniser)
    FSNER_PAIR_SETTER(kind, fsner_learn_options_set_kind)
    FSNER_PAIR_SETTER(type, fsner_learn_options_set_type)

    const fsner_learn_options *get() const noexcept { return options_.get(); }

private:
    detail::Owned<fsner_learn_options, fsner_learn_options_free> options_{fsner_learn_options_new()};
};

// Keeps the values that redaction replaces, in memory or in the file at `path`.
class Vault {
public:
    Vault() = default;
    explicit Vault(const std::string &path) {
        fsner_vault *raw = nullptr;
        detail::call(fsner_vault_open, path.c_str(), &raw);
        vault_.reset(raw);
    }

    std::string restore(std::string_view text, const std::string &syntax = "auto") const {
        return detail::bytes_from(fsner_vault_restore_as, get(), syntax.c_str(), text.data(), text.size(), nullptr);
    }

    fsner_vault *get() const noexcept { return vault_.get(); }

private:
    detail::Owned<fsner_vault, fsner_vault_free> vault_{fsner_vault_new()};
};

// See the fsner_redact_options_* functions.
class RedactOptions {
    using Self = RedactOptions;

public:
    FSNER_SETTER(label, const std::string &, fsner_redact_options_add_label, value.c_str())
    FSNER_SETTER(key, std::string_view, fsner_redact_options_set_key, value.data(), value.size())
    FSNER_SETTER(strict, bool, fsner_redact_options_set_strict, value)
    FSNER_SETTER(withhold_unfamiliar, bool, fsner_redact_options_set_withhold_unfamiliar, value)
    FSNER_SETTER(syntax, const std::string &, fsner_redact_options_set_syntax, value.c_str())
    FSNER_SETTER(vault, const Vault &, fsner_redact_options_set_vault, value.get())

    const fsner_redact_options *get() const noexcept { return options_.get(); }

private:
    detail::Owned<fsner_redact_options, fsner_redact_options_free> options_{fsner_redact_options_new()};
};

// See the fsner_fields_options_* functions.
class FieldsOptions {
    using Self = FieldsOptions;

public:
    FSNER_SETTER(year, const std::string &, fsner_fields_options_set_year, value.c_str())
    FSNER_SETTER(zone, const std::string &, fsner_fields_options_set_zone, value.c_str())
    FSNER_SETTER(all_keys, bool, fsner_fields_options_set_all_keys, value)
    FSNER_SETTER(keep_text, bool, fsner_fields_options_set_keep_text, value)

    const fsner_fields_options *get() const noexcept { return options_.get(); }

private:
    detail::Owned<fsner_fields_options, fsner_fields_options_free> options_{fsner_fields_options_new()};
};

// See the fsner_render_options_* functions.
class RenderOptions {
    using Self = RenderOptions;

public:
    FSNER_SETTER(spans, const std::string &, fsner_render_options_set_spans, value.c_str())
    FSNER_SETTER(fields, const FieldsOptions &, fsner_render_options_set_fields, value.get())
    FSNER_SETTER(redaction, const RedactOptions &, fsner_render_options_set_redaction, value.get())
    FSNER_SETTER(field, const std::string &, fsner_render_options_set_field, value.c_str(), nullptr)
    FSNER_PAIR_SETTER(field, fsner_render_options_set_field)
    FSNER_SETTER(strict, bool, fsner_render_options_set_strict, value)

    const fsner_render_options *get() const noexcept { return options_.get(); }

private:
    detail::Owned<fsner_render_options, fsner_render_options_free> options_{fsner_render_options_new()};
};

#undef FSNER_SETTER
#undef FSNER_PAIR_SETTER

// The bytes of a table's file, from the content of a file of examples.
inline std::string learn(std::string_view examples, const LearnOptions &options = LearnOptions()) {
    return detail::bytes_from(fsner_learn, examples.data(), examples.size(), options.get());
}

inline void save(std::string_view table, const std::string &path) {
    detail::call(fsner_save, table.data(), table.size(), path.c_str());
}

// A new secret key.
inline std::string keygen() { return detail::bytes_from(fsner_keygen); }

inline std::string public_key(const std::string &secret_key) {
    return detail::bytes_from(fsner_public_key, secret_key.c_str());
}

inline std::string sign(std::string_view table, const std::string &secret_key) {
    return detail::bytes_from(fsner_sign, table.data(), table.size(), secret_key.c_str());
}

// What an engine's table was when it was asked for.
class Table {
public:
    explicit Table(fsner_table *owned) noexcept : table_(owned) {}

    std::string name() const { return table_ ? fsner_table_name(table_.get()) : ""; }
    uint64_t revision() const noexcept { return fsner_table_revision(table_.get()); }

    std::vector<std::string> labels() const {
        std::vector<std::string> labels;
        while (const char *label = fsner_table_label(table_.get(), labels.size())) {
            labels.emplace_back(label);
        }
        return labels;
    }

private:
    detail::Owned<fsner_table, fsner_table_free> table_;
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

    int fd() const noexcept { return fsner_stream_fd(stream_.get()); }

    void finish() { detail::call(fsner_stream_finish, stream_.get()); }

    // Nothing when `patience` runs out, or at the end of a finished stream; `*ended` says which.
    std::optional<Spans> receive(std::optional<std::chrono::milliseconds> patience = std::nullopt,
                                 bool *ended = nullptr) {
        fsner_spans *spans = nullptr;
        const auto status = detail::call(fsner_stream_receive, stream_.get(), detail::timeout(patience), &spans);
        if (ended) {
            *ended = status == FSNER_END;
        }
        return spans ? std::optional<Spans>(std::in_place, spans) : std::nullopt;
    }

    // The same for the next text's redaction, and for its fields.
    std::optional<std::string> receive_redacted(const RedactOptions &options,
                                                std::optional<std::chrono::milliseconds> patience = std::nullopt,
                                                bool *ended = nullptr) {
        return receive_bytes(fsner_stream_receive_redacted, detail::timeout(patience), options.get(), ended);
    }

    std::optional<std::string> receive_fields(const FieldsOptions &options,
                                              std::optional<std::chrono::milliseconds> patience = std::nullopt,
                                              bool *ended = nullptr) {
        return receive_bytes(fsner_stream_receive_fields, detail::timeout(patience), options.get(), ended);
    }

private:
    template <class Function, class Given>
    std::optional<std::string> receive_bytes(Function function, int32_t timeout, const Given *options, bool *ended) {
        fsner_bytes *raw = nullptr;
        const auto status = detail::call(function, stream_.get(), timeout, options, &raw);
        if (ended) {
            *ended = status == FSNER_END;
        }
        return detail::take(raw);
    }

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

    static Engine open_memory(std::string_view table, const Options &options = Options()) {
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

    std::string redact(std::string_view text, const RedactOptions &options = RedactOptions()) const {
        return detail::bytes_from(fsner_engine_redact, get(), text.data(), text.size(), options.get());
    }

    // A JSON object.
    std::string fields(std::string_view text) const {
        return detail::bytes_from(fsner_engine_fields, get(), text.data(), text.size(), nullptr);
    }

    std::string fields(std::string_view text, const FieldsOptions &options) const {
        return detail::bytes_from(fsner_engine_fields, get(), text.data(), text.size(), options.get());
    }

    // The line that `fsner tag` prints.
    std::string render(std::string_view line, const RenderOptions &options = RenderOptions()) const {
        return detail::bytes_from(fsner_engine_render, get(), line.data(), line.size(), options.get());
    }

    Stream stream() const {
        fsner_stream *stream = nullptr;
        detail::call(fsner_stream_open, get(), &stream);
        return Stream(stream);
    }

    void reload(const std::string &table_path) const { detail::call(fsner_engine_reload, get(), table_path.c_str()); }

    void reload_memory(std::string_view table) const {
        detail::call(fsner_engine_reload_memory, get(), table.data(), table.size());
    }

    Table table() const {
        fsner_table *table = nullptr;
        detail::call(fsner_engine_table, get(), &table);
        return Table(table);
    }

    const fsner_engine *get() const noexcept { return engine_.get(); }

private:
    explicit Engine(fsner_engine *owned) noexcept : engine_(owned) {}

    detail::Owned<fsner_engine, fsner_engine_free> engine_;
};

// The bytes of a table that parses the kinds of line in a raw log.
inline std::string discover(std::string_view lines) {
    return detail::bytes_from(fsner_discover, lines.data(), lines.size());
}

// A JSON object for each of those kinds, one on each line.
inline std::string discover_kinds(std::string_view lines, const Engine *known = nullptr) {
    return detail::bytes_from(fsner_discover_kinds, lines.data(), lines.size(), known ? known->get() : nullptr);
}

// The lines that are most worth marking, as typed markup.
inline std::string suggest(std::string_view lines, size_t count, const Engine *engine = nullptr) {
    return detail::bytes_from(fsner_suggest, lines.data(), lines.size(), count, engine ? engine->get() : nullptr);
}

// A document's sentences, one on each line.
inline std::string sentences(std::string_view document, const char *syntax = "auto") {
    return detail::bytes_from(fsner_sentences, document.data(), document.size(), syntax);
}

// See the fsner_events_* functions.
class Events {
public:
    explicit Events(const Engine &engine, size_t max_bytes = 0) : Events(engine.get(), nullptr, max_bytes) {}
    explicit Events(const std::string &start, size_t max_bytes = 0) : Events(nullptr, start.c_str(), max_bytes) {}

    std::optional<std::string> push(std::string_view line) {
        return detail::any_bytes_from(fsner_events_push, events_.get(), line.data(), line.size());
    }

    std::optional<std::string> flush() { return detail::any_bytes_from(fsner_events_flush, events_.get()); }

private:
    Events(const fsner_engine *engine, const char *start, size_t max_bytes) {
        fsner_events *events = nullptr;
        detail::call(fsner_events_open, engine, start, max_bytes, &events);
        events_.reset(events);
    }

    detail::Owned<fsner_events, fsner_events_free> events_;
};

} // namespace fsner

#endif // exceptions
#endif
