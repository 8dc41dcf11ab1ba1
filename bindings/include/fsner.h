/* fsner: few-shot named-entity recognition. C99.
 *
 * Link with `pkg-config --cflags --libs fsner`, or with CMake's find_package(fsner) and fsner::fsner.
 *
 * Errors    A function that can fail returns a status. `error` may be NULL; otherwise *error becomes NULL, or on
 *           failure an error to release with fsner_error_free. On failure *out is NULL.
 * Text      Any bytes, by pointer and length; (NULL, 0) is the empty text. No pointer is kept after a call.
 *           Paths and names are NUL-terminated.
 * Threads   Every call but a free may run at the same time as any other. No state is thread-local.
 * Freeing   Each type has its own free function, and freeing NULL is harmless.
 * The host  The library never prints, exits, installs a signal handler, changes the environment or opens a
 *           connection. It starts threads only for a stream, and one for a GPU.
 * fork      In the child, fsner_engine_tag and fsner_engine_tag_batch work or return a status; they never hang.
 */
#ifndef FSNER_H
#define FSNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses and errors ---- */

/* The numbers never change. Later releases may add some. */
typedef int32_t fsner_status;

#define FSNER_OK 0
#define FSNER_INVALID_ARGUMENT 1 /* a NULL pointer, an option that is out of range, or options that contradict */
#define FSNER_INTERNAL 2         /* a bug in fsner, caught; the message says where */
#define FSNER_IO 3               /* a file could not be read */
#define FSNER_BAD_TABLE 4        /* damaged, cut short, or of a later format */
#define FSNER_UNTRUSTED 5        /* the table's signature, name or revision is not allowed */
#define FSNER_BAD_ENCODER 6      /* the encoder's files are damaged or not supported */
#define FSNER_ENCODER_MISSING 7  /* the table needs an encoder that was not given */
#define FSNER_ENCODER_MISMATCH 8 /* the table was made with another encoder */
#define FSNER_RUNTIME_MISSING 9  /* no ONNX Runtime was found */
#define FSNER_RUNTIME 10         /* ONNX Runtime was refused, or failed */
#define FSNER_DEVICE 11          /* the GPU cannot be had, or ran out of memory */
#define FSNER_TEXT_TOO_LONG 12   /* more than 512 MiB */
#define FSNER_STOPPED 13         /* the stream has stopped, or the process was forked */
#define FSNER_AGAIN 14           /* a stream's timeout passed; no error is made */
#define FSNER_END 15             /* a finished stream has no more results; no error is made */
#define FSNER_BAD_EXAMPLES 16    /* malformed, or there is nothing to learn from them */
#define FSNER_OUT_OF_MEMORY 17   /* the memory for a long text, or for many examples, cannot be had */
#define FSNER_BAD_RECORD 18      /* a line is not a JSON object with a text in the field that was named */

typedef struct fsner_error fsner_error;

/* The cause and the place, in UTF-8. It lives as long as the error. For NULL, "". */
const char *fsner_error_message(const fsner_error *error);
void fsner_error_free(fsner_error *error);

/* ---- The library ---- */

/* Such as "0.1.0". It lives for ever. */
const char *fsner_version(void);

#define FSNER_LOG_ERROR 1
#define FSNER_LOG_WARNING 2
#define FSNER_LOG_INFO 3
#define FSNER_LOG_DEBUG 4

/* `message` lives until the callback returns. It may be called on any thread, and must not call fsner or throw. */
typedef void (*fsner_log_callback)(int32_t level, const char *message, void *context);

/* Sends messages up to `max_level` to `callback`, for the whole process; NULL, the default, drops them. Once this
 * returns, the previous callback is no longer running. */
void fsner_set_log_callback(fsner_log_callback callback, int32_t max_level, void *context);

/* ---- Options ---- */

/* Opening an engine copies its options, so they may be freed or changed at once. A value that is refused changes
 * nothing. */
typedef struct fsner_options fsner_options;

/* The defaults. Never NULL. */
fsner_options *fsner_options_new(void);
void fsner_options_free(fsner_options *options);

/* The most encoder sessions, and the threads of each stream: 1 to 1024. Callers beyond that wait for a session.
 * Default: the cores that the process may use, within its container's CPU limit. */
fsner_status fsner_options_set_threads(fsner_options *options, size_t threads, fsner_error **error);
/* "cpu" (the default), "cuda" or "tensorrt". A device that cannot be had fails the open; nothing falls back. */
fsner_status fsner_options_set_device(fsner_options *options, const char *device, fsner_error **error);
/* Which GPU, counted from 0 (the default). With the device "cpu", another number or a memory limit fails the open. */
fsner_status fsner_options_set_device_number(fsner_options *options, uint32_t number, fsner_error **error);
/* The most GPU memory for the encoder's weights and working space; with TensorRT, for its scratch space alone.
 * Default: no limit. */
fsner_status fsner_options_set_device_memory(fsner_options *options, uint64_t bytes, fsner_error **error);
/* Whether the device "cuda" replays captured CUDA graphs. Default: true. */
fsner_status fsner_options_set_cuda_graphs(fsner_options *options, bool graphs, fsner_error **error);
/* "auto" (the default), "int8", "fp16" or "fp32". With a GPU, "int8" fails the open. */
fsner_status fsner_options_set_precision(fsner_options *options, const char *precision, fsner_error **error);
/* ONNX Runtime's library, or its folder. A process loads one, when a GPU, floats or an ONNX file need it.
 * Default: $FSNER_RUNTIME; else the first found of libfsner's own, one beside the program, the one that `fsner runtime`
 * fetched, and the system's. */
fsner_status fsner_options_set_runtime(fsner_options *options, const char *path, fsner_error **error);
/* The folder or ONNX file of the table's encoder, if that is not the built-in one. */
fsner_status fsner_options_set_encoder(fsner_options *options, const char *path, fsner_error **error);
/* Leaves out spans that score less than this, from 0 (the default) to 1. */
fsner_status fsner_options_set_min_score(fsner_options *options, float score, fsner_error **error);
/* With any label added, only their spans are given, and every table must have them. Redaction does not heed this. */
fsner_status fsner_options_add_label(fsner_options *options, const char *label, fsner_error **error);
/* `lines` has a value on each line, which matches whole words in any case, spacing and normal form. A value to hide is a
 * span with `label`, which the table need not have. One to keep is no span and is not redacted, unless it is a part of a
 * longer name of a person in that text. */
fsner_status fsner_options_add_hide_list(fsner_options *options, const char *label, const char *lines, fsner_error **error);
fsner_status fsner_options_add_keep_list(fsner_options *options, const char *lines, fsner_error **error);
/* Whether to map tables' files and the encoder's weights where they lie, so that processes share one copy. Default:
 * false. Replace such a file only by a rename: writing over it, as cp does, gives wrong spans or SIGBUS. */
fsner_status fsner_options_set_map_in_place(fsner_options *options, bool in_place, fsner_error **error);
/* Whether to remember recent answers, in a few megabytes for each thread. It never changes a result. Default: true. */
fsner_status fsner_options_set_cache(fsner_options *options, bool cache, fsner_error **error);
/* Whether a log line and those that continue it, such as a stack trace, are one event. Default: false, so that each line
 * of a text gets the spans that it would get alone. */
fsner_status fsner_options_set_multiline(fsner_options *options, bool multiline, fsner_error **error);
/* Trusts one more key, as `fsner keygen` writes it: "fsner-public-" and 64 hex digits. With any key, a table must be
 * signed by one, and a new table must have the running one's name and no lower a revision. */
fsner_status fsner_options_trust(fsner_options *options, const char *key, fsner_error **error);
/* Refuses tables of any other name, the first one too. */
fsner_status fsner_options_set_table_name(fsner_options *options, const char *name, fsner_error **error);
/* Refuses tables of a lower revision, the first one too. */
fsner_status fsner_options_set_min_revision(fsner_options *options, uint64_t revision, fsner_error **error);
/* Takes a table of any revision, even below the minimum. Its signature and name are still checked. Default: false, so
 * that a reload refuses a lower revision of the running table's name. */
fsner_status fsner_options_set_allow_rollback(fsner_options *options, bool allow, fsner_error **error);

/* ---- Spans ---- */

/* `start` and `end` are a half-open range of the caller's bytes. `score` is from 0 to 1. This struct never grows. */
typedef struct {
    size_t start, end;
    const char *label;
    float score;
} fsner_span;

/* One text's spans, sorted and never overlapping. They and their labels stay valid until freed, past reloads and the
 * engine. For NULL, the functions below give 0, NULL or false. */
typedef struct fsner_spans fsner_spans;

size_t fsner_spans_len(const fsner_spans *spans);
/* NULL past the end. The spans lie in one array. */
const fsner_span *fsner_spans_get(const fsner_spans *spans, size_t index);
/* Of the table that made them. */
uint64_t fsner_spans_revision(const fsner_spans *spans);
/* Whether a log table's patterns account for the whole text, in one way only. Otherwise its spans are guesses. */
bool fsner_spans_exact(const fsner_spans *spans);
/* For an exact text, the id of its message's pattern, which is the same in any table that has that pattern. Else NULL. */
const char *fsner_spans_pattern(const fsner_spans *spans);
/* Whether the text is a log line that is not exact, and whose message is unlike any example's. */
bool fsner_spans_unfamiliar(const fsner_spans *spans);
void fsner_spans_free(fsner_spans *spans);

/* ---- Engines ---- */

/* A table and its encoder. One engine serves any number of threads. */
typedef struct fsner_engine fsner_engine;

/* `options` may be NULL. "builtin:names" and "builtin:pii" are the ready-made tables, wherever a path is taken. A file
 * is verified and, unless it is mapped in place, copied: it may then be changed or removed. A table of an
 * earlier release's built-in encoder is refitted in memory, with a warning; with trusted keys it is refused. */
fsner_status fsner_engine_open(const char *table_path, const fsner_options *options, fsner_engine **out,
                               fsner_error **error);
/* The same for a table's bytes, at any alignment. They are copied. */
fsner_status fsner_engine_open_memory(const void *table, size_t len, const fsner_options *options, fsner_engine **out,
                                      fsner_error **error);
/* Streams and results may outlive their engine. */
void fsner_engine_free(fsner_engine *engine);

/* Tags one text on the caller's thread. Release *out with fsner_spans_free. */
fsner_status fsner_engine_tag(const fsner_engine *engine, const char *text, size_t len, fsner_spans **out,
                              fsner_error **error);
/* Tags `count` texts on the caller's thread; with an encoder that is faster than one at a time. Each of `texts`, `lens`
 * and `out` has `count` places. A text that fails gets NULL and costs no other its spans; the status is then the first
 * such text's. Whatever the status, release every out[i]. */
fsner_status fsner_engine_tag_batch(const fsner_engine *engine, const char *const *texts, const size_t *lens,
                                    size_t count, fsner_spans **out, fsner_error **error);

/* Verifies and tries a new table, loads its encoder if that differs, and then swaps it in. Tagging never waits for
 * this, and each text is tagged wholly by one table. On failure the old table goes on serving. */
fsner_status fsner_engine_reload(const fsner_engine *engine, const char *table_path, fsner_error **error);
fsner_status fsner_engine_reload_memory(const fsner_engine *engine, const void *table, size_t len, fsner_error **error);

/* ---- Bytes ---- */

/* What a call gives back. A NUL follows the bytes, and is not counted. For NULL, these give NULL and 0. */
typedef struct fsner_bytes fsner_bytes;

const uint8_t *fsner_bytes_data(const fsner_bytes *bytes);
size_t fsner_bytes_len(const fsner_bytes *bytes);
void fsner_bytes_free(fsner_bytes *bytes);

/* ---- Redaction ---- */

typedef struct fsner_redact_options fsner_redact_options;

/* All labels, and no pseudonyms. Never NULL. */
fsner_redact_options *fsner_redact_options_new(void);
void fsner_redact_options_free(fsner_redact_options *options);
/* With any label added, only those are redacted. One that the table lacks fails the redaction. */
fsner_status fsner_redact_options_add_label(fsner_redact_options *options, const char *label, fsner_error **error);
/* Writes <label:pseudonym>, keyed by a secret of 16 bytes or more. White space around it does not count. */
fsner_status fsner_redact_options_set_key(fsner_redact_options *options, const void *secret, size_t len,
                                          fsner_error **error);
/* Whether a text that is not exact becomes "<withheld: not exact>". */
fsner_status fsner_redact_options_set_strict(fsner_redact_options *options, bool strict, fsner_error **error);
/* Whether an unfamiliar log line becomes "<withheld: unfamiliar>". It needs a table for logs. */
fsner_status fsner_redact_options_set_withhold_unfamiliar(fsner_redact_options *options, bool withhold,
                                                          fsner_error **error);
/* What texts are written in: "auto" (the default, in which a line of JSON is JSON), "text", "json", "csv", "tsv", "xml" or
 * "mail". The output keeps the input's shape. A malformed text is redacted as plain text, with a warning. */
fsner_status fsner_redact_options_set_syntax(fsner_redact_options *options, const char *syntax, fsner_error **error);

/* The text with each value replaced by <label>. It is UTF-8, but for the parts of mail and XML that declare a charset. A
 * value that the table misses may pass. A binary file is refused. `options` may be NULL. */
fsner_status fsner_engine_redact(const fsner_engine *engine, const char *text, size_t len,
                                 const fsner_redact_options *options, fsner_bytes **out, fsner_error **error);

/* Keeps the values that redaction replaces, in clear, so that they can be put back. Many threads may share one. */
typedef struct fsner_vault fsner_vault;

/* An empty vault in memory. Never NULL. */
fsner_vault *fsner_vault_new(void);
/* The vault in a file, which is created with mode 0600 if need be. A value is on disk before its placeholder is given out,
 * and several processes may share the file. */
fsner_status fsner_vault_open(const char *path, fsner_vault **out, fsner_error **error);
/* Options that were given the vault keep its values alive. */
void fsner_vault_free(fsner_vault *vault);
/* Writes numbered placeholders, such as <person_1>, whose values `vault` keeps. It cannot be used with a key. */
fsner_status fsner_redact_options_set_vault(fsner_redact_options *options, fsner_vault *vault, fsner_error **error);
/* A redacted text, or a model's answer to one, with its values back. A placeholder that the vault lacks stays. */
fsner_status fsner_vault_restore(const fsner_vault *vault, const char *text, size_t len, fsner_bytes **out,
                                 fsner_error **error);
/* The same for a text in `syntax`. Unless it is NULL, `missing` is set to the number of placeholders that have stayed. */
fsner_status fsner_vault_restore_as(const fsner_vault *vault, const char *syntax, const char *text, size_t len,
                                    size_t *missing, fsner_bytes **out, fsner_error **error);

/* ---- Typed fields ---- */

typedef struct fsner_fields_options fsner_fields_options;

/* Never NULL. */
fsner_fields_options *fsner_fields_options_new(void);
void fsner_fields_options_free(fsner_fields_options *options);
/* For a time that has none: "2026" or "current"; and "UTC", "+01:00", "Europe/Oslo" or "local". */
fsner_status fsner_fields_options_set_year(fsner_fields_options *options, const char *year, fsner_error **error);
fsner_status fsner_fields_options_set_zone(fsner_fields_options *options, const char *zone, fsner_error **error);
/* Whether to add "keys", with every pair of the line; and whether to give the text of exact lines too. */
fsner_status fsner_fields_options_set_all_keys(fsner_fields_options *options, bool all_keys, fsner_error **error);
fsner_status fsner_fields_options_set_keep_text(fsner_fields_options *options, bool keep_text, fsner_error **error);

/* The JSON object that `fsner tag --format fields` prints for the text. `options` may be NULL. */
fsner_status fsner_engine_fields(const fsner_engine *engine, const char *text, size_t len,
                                 const fsner_fields_options *options, fsner_bytes **out, fsner_error **error);

/* ---- JSON records, and answers as the program prints them ---- */

typedef struct fsner_render_options fsner_render_options;

/* Each line is one text, and its answer is a JSON object with its spans. Offsets count code points. Never NULL. */
fsner_render_options *fsner_render_options_new(void);
void fsner_render_options_free(fsner_render_options *options);
/* The last of these three decides what an answer holds: spans, whose `offsets` count "chars", "bytes" or "utf16"; typed
 * fields; or the redaction. `fields` and `redaction` are copied, and may be NULL for the defaults. */
fsner_status fsner_render_options_set_spans(fsner_render_options *options, const char *offsets, fsner_error **error);
fsner_status fsner_render_options_set_fields(fsner_render_options *options, const fsner_fields_options *fields,
                                             fsner_error **error);
fsner_status fsner_render_options_set_redaction(fsner_render_options *options, const fsner_redact_options *redaction,
                                                fsner_error **error);
/* Each line is a JSON object, whose text is under the key or dotted path `name`. The object comes back as it was spelt,
 * with the answer under the key `into`, or under "fsner" if that is NULL. */
fsner_status fsner_render_options_set_field(fsner_render_options *options, const char *name, const char *into,
                                            fsner_error **error);
/* The same for `count` fields, in whose paths `*` stands for any key. */
fsner_status fsner_render_options_set_field_list(fsner_render_options *options, const char *const *names, size_t count,
                                                 const char *into, fsner_error **error);
/* Whether a log line that is not exact gets no spans, and under redaction is withheld. */
fsner_status fsner_render_options_set_strict(fsner_render_options *options, bool strict, fsner_error **error);

/* The line that `fsner tag` prints for `line`, with no line end. `options` may be NULL. */
fsner_status fsner_engine_render(const fsner_engine *engine, const char *line, size_t len,
                                 const fsner_render_options *options, fsner_bytes **out, fsner_error **error);

/* ---- Events ---- */

/* Joins a stack trace or a wrapped statement to the log line that starts its event. To tag an event as one text, open
 * the engine with fsner_options_set_multiline. */
typedef struct fsner_events fsner_events;

/* An event starts at each line that the regular expression `start` matches, and `engine` may then be NULL. If `start` is
 * NULL, it starts at each line that begins as the examples of the engine's table do. A line that would make an event
 * longer than `max_bytes` starts another; 0 stands for 1 MiB. The result may outlive the engine. */
fsner_status fsner_events_open(const fsner_engine *engine, const char *start, size_t max_bytes, fsner_events **out,
                               fsner_error **error);
/* Takes a line, with or without its line end. If that starts an event, *out becomes the one before; otherwise NULL. */
fsner_status fsner_events_push(fsner_events *events, const char *line, size_t len, fsner_bytes **out,
                               fsner_error **error);
/* *out becomes the event that is under way, or NULL. Call it at the end, and when input has paused for long enough. */
fsner_status fsner_events_flush(fsner_events *events, fsner_bytes **out, fsner_error **error);
void fsner_events_free(fsner_events *events);

/* ---- Learning ---- */

/* Finds the kinds of line among the raw log `lines`, with no marks. *table becomes the content of the file of a table
 * that parses them. It holds a few lines of each kind. */
fsner_status fsner_discover(const char *lines, size_t len, fsner_bytes **table, fsner_error **error);
/* What `fsner discover --json` prints. With an engine, only of the lines that its table does not parse exactly. */
fsner_status fsner_discover_kinds(const char *lines, size_t len, const fsner_engine *or_null, fsner_bytes **json,
                                  fsner_error **error);

/* Chooses at most `count` of the raw `lines` that are most worth marking, as `fsner suggest` does. *markup becomes a line
 * of typed markup for each. With an engine, it prefers what the table cannot yet do, and marks it as the table would. */
fsner_status fsner_suggest(const char *lines, size_t len, size_t count, const fsner_engine *or_null,
                           fsner_bytes **markup, fsner_error **error);
/* The sentences of a `document`, however it is wrapped, one on each line. `fsner suggest --documents` chooses
 * among these, and fsner_suggest can too. `syntax` is as for fsner_redact_options_set_syntax. */
fsner_status fsner_sentences(const char *document, size_t len, const char *syntax, fsner_bytes **lines,
                             fsner_error **error);

/* Each setter does what the like-named flag of `fsner learn` does, and takes the same words. */
typedef struct fsner_learn_options fsner_learn_options;

/* The defaults. Never NULL. */
fsner_learn_options *fsner_learn_options_new(void);
void fsner_learn_options_free(fsner_learn_options *options);

/* --add: starts from a table's examples, rules and settings, with the next revision. The table is read at once. */
fsner_status fsner_learn_options_extend(fsner_learn_options *options, const char *table_path, fsner_error **error);
fsner_status fsner_learn_options_extend_memory(fsner_learn_options *options, const void *table, size_t len,
                                               fsner_error **error);
fsner_status fsner_learn_options_set_name(fsner_learn_options *options, const char *name, fsner_error **error);
fsner_status fsner_learn_options_set_revision(fsner_learn_options *options, uint64_t revision, fsner_error **error);
fsner_status fsner_learn_options_set_profile(fsner_learn_options *options, const char *profile, fsner_error **error);
fsner_status fsner_learn_options_set_method(fsner_learn_options *options, const char *method, fsner_error **error);
fsner_status fsner_learn_options_set_speed(fsner_learn_options *options, const char *speed, fsner_error **error);
/* "builtin", "english", "multilingual", "none", or a folder. Nothing is downloaded. */
fsner_status fsner_learn_options_set_encoder(fsner_learn_options *options, const char *encoder, fsner_error **error);
/* How the encoder runs while learning: its threads, device and runtime. They are copied. */
fsner_status fsner_learn_options_set_engine_options(fsner_learn_options *options, const fsner_options *engine,
                                                    fsner_error **error);
/* Whether the table holds its examples' text. Default: true. */
fsner_status fsner_learn_options_set_keep_examples(fsner_learn_options *options, bool keep, fsner_error **error);
/* Whether warnings fail the call with FSNER_BAD_EXAMPLES, and are its message, one to a line. */
fsner_status fsner_learn_options_set_strict(fsner_learn_options *options, bool strict, fsner_error **error);
/* `description` may be NULL. */
fsner_status fsner_learn_options_add_label(fsner_learn_options *options, const char *name, const char *description,
                                           fsner_error **error);
fsner_status fsner_learn_options_add_always(fsner_learn_options *options, const char *label, const char *regex,
                                            fsner_error **error);
fsner_status fsner_learn_options_add_never(fsner_learn_options *options, const char *regex, fsner_error **error);
fsner_status fsner_learn_options_add_recogniser(fsner_learn_options *options, const char *label, const char *kind,
                                                fsner_error **error);
/* "person", "name" or "other". */
fsner_status fsner_learn_options_set_kind(fsner_learn_options *options, const char *label, const char *kind,
                                          fsner_error **error);
/* "string", "number", "time", or "time:" and a layout of strftime's. */
fsner_status fsner_learn_options_set_type(fsner_learn_options *options, const char *label, const char *type,
                                          fsner_error **error);
/* How the examples are read: --from, --field, --tag-names and --encoding. */
fsner_status fsner_learn_options_set_format(fsner_learn_options *options, const char *format, fsner_error **error);
fsner_status fsner_learn_options_set_field(fsner_learn_options *options, const char *field, fsner_error **error);
fsner_status fsner_learn_options_set_tag_names(fsner_learn_options *options, const char *names, fsner_error **error);
fsner_status fsner_learn_options_set_encoding(fsner_learn_options *options, const char *encoding, fsner_error **error);

/* `examples` is the content of a file that `fsner learn` reads, and *table becomes that of a table's file. `options` may
 * be NULL. Warnings go to the log callback. */
fsner_status fsner_learn(const char *examples, size_t len, const fsner_learn_options *options, fsner_bytes **table,
                         fsner_error **error);
/* Verifies a table, and writes it by a rename, so that a crash leaves the old file or the new one. The file gets the
 * permissions of the one that it replaces, or else those of the umask. It holds the examples' text. */
fsner_status fsner_save(const void *table, size_t len, const char *table_path, fsner_error **error);

/* ---- Signing ---- */

/* A new secret key, as the text that `fsner keygen` writes. */
fsner_status fsner_keygen(fsner_bytes **secret_key, fsner_error **error);
/* The text that fsner_options_trust takes. */
fsner_status fsner_public_key(const char *secret_key, fsner_bytes **public_key, fsner_error **error);
/* A copy of a table with a signature, in place of any that it had. */
fsner_status fsner_sign(const void *table, size_t len, const char *secret_key, fsner_bytes **out, fsner_error **error);

/* ---- Tables ---- */

/* What an engine's table was when it was asked for. Its strings live until it is freed. For NULL, the functions below
 * give 0 or NULL. */
typedef struct fsner_table fsner_table;

fsner_status fsner_engine_table(const fsner_engine *engine, fsner_table **out, fsner_error **error);
const char *fsner_table_name(const fsner_table *table);
uint64_t fsner_table_revision(const fsner_table *table);
size_t fsner_table_label_count(const fsner_table *table);
/* The labels are sorted. NULL past the end. */
const char *fsner_table_label(const fsner_table *table, size_t index);
void fsner_table_free(fsner_table *table);

/* ---- Streams ---- */

/* Texts go in, the engine's number of threads tag them in batches, and one result for each comes out in order.
 * A timeout is in milliseconds: 0 never waits, and FSNER_WAIT, as any negative one, waits for ever. */
typedef struct fsner_stream fsner_stream;

#define FSNER_WAIT (-1)

fsner_status fsner_stream_open(const fsner_engine *engine, fsner_stream **out, fsner_error **error);
/* Takes a copy of the text. FSNER_AGAIN means that the stream is full and did not take it: receive, then submit it
 * again. A thread that also receives must not use FSNER_WAIT here. */
fsner_status fsner_stream_submit(fsner_stream *stream, const char *text, size_t len, int32_t timeout_ms,
                                 fsner_error **error);
/* Says that no more texts will come, and never waits. A submit that is under way goes on; later ones give
 * FSNER_STOPPED. */
fsner_status fsner_stream_finish(fsner_stream *stream, fsner_error **error);
/* The next text's spans; or FSNER_AGAIN, if they are not ready; or FSNER_END, after the last of a finished stream.
 * FSNER_STOPPED ends the stream. Any other failure is that one text's answer. */
fsner_status fsner_stream_receive(fsner_stream *stream, int32_t timeout_ms, fsner_spans **out, fsner_error **error);
/* The same, but they give what fsner_engine_redact and fsner_engine_fields would for the next text. It is made on the
 * caller's thread. `options` may be NULL. */
fsner_status fsner_stream_receive_redacted(fsner_stream *stream, int32_t timeout_ms,
                                           const fsner_redact_options *options, fsner_bytes **out, fsner_error **error);
fsner_status fsner_stream_receive_fields(fsner_stream *stream, int32_t timeout_ms, const fsner_fields_options *options,
                                         fsner_bytes **out, fsner_error **error);
/* For poll or epoll: it is readable while a result waits, or the stream has ended. Do not read or close it. It is -1 for
 * NULL, in a forked child, or if no descriptor can be had. */
int fsner_stream_fd(const fsner_stream *stream);
/* Drops results that were not received, and joins the stream's threads. */
void fsner_stream_free(fsner_stream *stream);

#ifdef __cplusplus
}
#endif

#endif
