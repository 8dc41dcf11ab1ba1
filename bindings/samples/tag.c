/* Tags each line of standard input, and prints its spans.
 *
 *     cc tag.c $(pkg-config --cflags --libs fsner) -Wl,-rpath,PREFIX/lib -o tag
 *     ./tag ssh.fsner < auth.log
 */
#define _POSIX_C_SOURCE 200809L

#include <fsner.h>
#include <stdio.h>
#include <stdlib.h>

static int report(fsner_error *error) {
    fprintf(stderr, "tag: %s\n", fsner_error_message(error));
    fsner_error_free(error);
    return 1;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: tag TABLE < TEXT\n", stderr);
        return 2;
    }
    fsner_engine *engine;
    fsner_error *error;
    if (fsner_engine_open(argv[1], NULL, &engine, &error) != FSNER_OK) {
        return report(error);
    }
    char *line = NULL;
    size_t room = 0, number = 0;
    int status = 0;
    for (ssize_t len; (len = getline(&line, &room, stdin)) > 0;) {
        fsner_spans *spans;
        number++;
        if (fsner_engine_tag(engine, line, (size_t)len - (line[len - 1] == '\n'), &spans, &error) != FSNER_OK) {
            status = report(error);
            continue;
        }
        for (size_t i = 0; i < fsner_spans_len(spans); i++) {
            const fsner_span *span = fsner_spans_get(spans, i);
            printf("%zu\t%s\t%.*s\n", number, span->label, (int)(span->end - span->start), line + span->start);
        }
        fsner_spans_free(spans);
    }
    free(line);
    fsner_engine_free(engine);
    return status;
}
