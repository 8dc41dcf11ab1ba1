/* Tests of learning, redaction, fields, mapping in place and the stream's descriptor. Runs in the folder of tables that
 * check.sh makes; with an argument, the library has the ready-made tables. */
#include "common.h"

#include <poll.h>

static const char EXAMPLES[] = "login of [ana](user) from [10.2.3.4](ip) port [22](port)\n"
                               "login of [kim](user) from [192.0.2.7](ip) port [2222](port)\n";
static const char LOGIN[] = "login of zoe from 203.0.113.9 port 80";

/* Checks what a call gave, and frees it. */
static bool is(fsner_bytes *bytes, const char *expected) {
    const bool right = fsner_bytes_len(bytes) == strlen(expected) && !strcmp((const char *)fsner_bytes_data(bytes), expected);
    if (!right) {
        fprintf(stderr, "got %s\n", fsner_bytes_data(bytes));
    }
    fsner_bytes_free(bytes);
    return right;
}

static bool redacts(const fsner_engine *engine, const char *text, const fsner_redact_options *options, const char *expected) {
    fsner_bytes *out;
    OK(fsner_engine_redact(engine, text, strlen(text), options, &out, NULL));
    return is(out, expected);
}

static void count_warning(int32_t level, const char *message, void *count) {
    *(int *)count += level == FSNER_LOG_WARNING && strstr(message, "only one example");
}

static void learning_and_adding(void) {
    fsner_bytes *first, *second = (fsner_bytes *)1;
    fsner_learn_options *options = fsner_learn_options_new();
    OK(fsner_learn_options_set_profile(options, "logs", NULL));
    OK(fsner_learn_options_set_name(options, "login", NULL));
    OK(fsner_learn(EXAMPLES, strlen(EXAMPLES), options, &first, NULL));
    CHECK(refused(fsner_learn("[a [b](x)](y)", 13, NULL, &second, &error), FSNER_BAD_EXAMPLES, "examples:1") && !second);
    CHECK(refused(fsner_learn(NULL, 0, NULL, &second, &error), FSNER_BAD_EXAMPLES, "nothing is marked"));
    CHECK(refused(fsner_learn_options_set_method(options, "best", &error), FSNER_INVALID_ARGUMENT, "fitted"));
    CHECK(refused(fsner_learn_options_set_format(options, "xml", &error), FSNER_INVALID_ARGUMENT, "conll"));
    CHECK(refused(fsner_learn_options_extend(options, "cut.fsner", &error), FSNER_BAD_TABLE, "cut short"));
    CHECK(refused(fsner_save("junk", 4, "login.fsner", &error), FSNER_BAD_TABLE, "not a table"));

    const char more[] = "{\"m\": \"logout after [12](seconds) s\"}";
    int warnings = 0;
    OK(fsner_learn_options_add_always(options, "ticket", "OPS-\\d+", NULL));
    OK(fsner_learn_options_extend_memory(options, fsner_bytes_data(first), fsner_bytes_len(first), NULL));
    OK(fsner_learn_options_set_field(options, "m", NULL));
    fsner_bytes_free(first);
    fsner_set_log_callback(count_warning, FSNER_LOG_WARNING, &warnings);
    OK(fsner_learn(more, strlen(more), options, &second, NULL));
    fsner_set_log_callback(NULL, 0, NULL);
    CHECK(warnings == 1);
    OK(fsner_save(fsner_bytes_data(second), fsner_bytes_len(second), "login.fsner", NULL));
    fsner_bytes_free(second);
    OK(fsner_learn_options_set_strict(options, true, NULL));
    CHECK(refused(fsner_learn(more, strlen(more), options, &second, &error), FSNER_BAD_EXAMPLES, "only one example"));
    fsner_learn_options_free(options);

    fsner_engine *engine = open_with_threads("login.fsner", 1);
    fsner_table *table;
    OK(fsner_engine_table(engine, &table, NULL));
    CHECK(!strcmp(fsner_table_name(table), "login") && fsner_table_revision(table) == 2 && fsner_table_label_count(table) == 5);
    CHECK(redacts(engine, LOGIN, NULL, "login of <user> from <ip> port <port>"));
    fsner_table_free(table);
    fsner_engine_free(engine);
}

static void redaction_and_fields(void) {
    fsner_engine *engine = open_with_threads("ssh.fsner", 1);
    fsner_redact_options *options = fsner_redact_options_new();
    fsner_bytes *out;
    const char secret[] = "a secret that is long enough";
    const char carol[] = "Mar 17 09:00:21 web1 sshd[1]: Failed password for carol from 10.4.7.5 port 22 ssh2";
    OK(fsner_redact_options_add_label(options, "user", NULL));
    OK(fsner_redact_options_set_key(options, secret, strlen(secret), NULL));
    CHECK(refused(fsner_redact_options_set_key(options, "short", 5, &error), FSNER_INVALID_ARGUMENT, "16 bytes"));
    CHECK(redacts(engine, carol, options,
                  "Mar 17 09:00:21 web1 sshd[1]: Failed password for <user:b00beac601c661d8> from 10.4.7.5 port 22 ssh2"));
    CHECK(redacts(engine, "", options, ""));
    OK(fsner_redact_options_set_withhold_unfamiliar(options, true, NULL));
    CHECK(redacts(engine, "usb 1-1: new high-speed device", options, "<withheld: unfamiliar>"));
    OK(fsner_redact_options_set_strict(options, true, NULL));
    CHECK(redacts(engine, "usb 1-1: new high-speed device", options, "<withheld: not exact>"));
    OK(fsner_redact_options_add_label(options, "usr", NULL));
    CHECK(refused(fsner_engine_redact(engine, LINE, strlen(LINE), options, &out, &error), FSNER_INVALID_ARGUMENT, "usr") && !out);
    fsner_redact_options_free(options);

    fsner_fields_options *times = fsner_fields_options_new();
    OK(fsner_fields_options_set_year(times, "2026", NULL));
    OK(fsner_fields_options_set_zone(times, "+01:00", NULL));
    CHECK(refused(fsner_fields_options_set_zone(times, "Mars/Base", &error), FSNER_INVALID_ARGUMENT, "zone"));
    OK(fsner_engine_fields(engine, carol, strlen(carol), times, &out, NULL));
    fsner_spans *tagged;
    OK(fsner_engine_tag(engine, carol, strlen(carol), &tagged, NULL));
    char typed[200];
    snprintf(typed, sizeof typed,
             "{\"ip\":\"10.4.7.5\",\"pid\":1,\"port\":22,\"time\":\"2026-03-17T09:00:21+01:00\",\"user\":\"carol\","
             "\"fsner\":{\"exact\":true,\"pattern\":\"%s\"}}",
             fsner_spans_pattern(tagged));
    fsner_spans_free(tagged);
    CHECK(is(out, typed));
    fsner_fields_options_free(times);
    CHECK(!fsner_bytes_data(NULL) && !fsner_bytes_len(NULL));
    fsner_bytes_free(NULL), fsner_learn_options_free(NULL), fsner_redact_options_free(NULL), fsner_fields_options_free(NULL);
    fsner_engine_free(engine);
}

static bool is_mapped(const char *name) {
    char line[1024];
    bool seen = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        seen |= strstr(line, name) != NULL;
    }
    fclose(maps);
    return seen;
}

static void mapping_in_place_and_chosen_labels(void) {
    fsner_engine *engine;
    fsner_spans *spans;
    fsner_options *options = fsner_options_new();
    OK(fsner_options_set_map_in_place(options, true, NULL));
    OK(fsner_options_add_label(options, "pid", NULL));
    OK(fsner_options_add_label(options, "port", NULL));
    CHECK(!is_mapped("/ssh.fsner"));
    OK(fsner_engine_open("ssh.fsner", options, &engine, NULL));
    CHECK(is_mapped("/ssh.fsner"));
    OK(fsner_engine_reload(engine, "renamed.fsner", NULL));
    OK(fsner_engine_tag(engine, LINE, strlen(LINE), &spans, NULL));
    CHECK(is_mapped("/renamed.fsner") && fsner_spans_len(spans) == 2 && found(spans, LINE, "30347", "port"));
    fsner_spans_free(spans);
    fsner_engine_free(engine);
    fsner_options_free(options);
}

static bool is_readable(const fsner_stream *stream, int timeout_ms) {
    struct pollfd wait = {fsner_stream_fd(stream), POLLIN, 0};
    return poll(&wait, 1, timeout_ms) == 1;
}

static void the_descriptor_is_readable_just_when_a_result_waits(void) {
    fsner_engine *engine = open_with_threads("ssh.fsner", 4);
    fsner_stream *stream;
    fsner_spans *spans;
    OK(fsner_stream_open(engine, &stream, NULL));
    CHECK(fsner_stream_fd(NULL) == -1 && !is_readable(stream, 0));
    /* Short texts are finished before the long one that is ahead of them. */
    char *text = calloc(301, sizeof LINE);
    for (int copy = 0; copy < 300; copy++) {
        strcat(strcat(text, LINE), " ");
    }
    for (int round = 0; round < 30; round++) {
        for (int i = 0; i < 8; i++) {
            OK(fsner_stream_submit(stream, text, i ? sizeof LINE : 299 * sizeof LINE, FSNER_WAIT, NULL));
        }
        for (int i = 0; i < 8; i++) {
            CHECK(is_readable(stream, 60000));
            OK(fsner_stream_receive(stream, 0, &spans, NULL));
            fsner_spans_free(spans);
        }
        CHECK(!is_readable(stream, 0));
    }
    OK(fsner_stream_finish(stream, NULL));
    CHECK(is_readable(stream, 60000) && fsner_stream_receive(stream, 0, &spans, NULL) == FSNER_END && is_readable(stream, 0));
    free(text);
    fsner_stream_free(stream);
    fsner_engine_free(engine);
}

int main(int argc, char **argv) {
    (void)argv;
    learning_and_adding();
    redaction_and_fields();
    mapping_in_place_and_chosen_labels();
    the_descriptor_is_readable_just_when_a_result_waits();
    fsner_engine *engine;
    if (argc > 1) {
        engine = open_with_threads("builtin:pii", 1);
        CHECK(redacts(engine, "Write to Maria Lopez at maria@example.org.", NULL, "Write to <person> at <email>."));
        fsner_engine_free(engine);
    } else {
        CHECK(refused(fsner_engine_open("builtin:pii", NULL, &engine, &error), FSNER_BAD_TABLE, "no ready-made"));
    }
    return 0;
}
