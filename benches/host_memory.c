/* Measures the memory of a C host, its time to a first result, and its mean time for a line. Each calling thread tags the file's lines, taking
 * the engines in turn; each engine has one encoder session.
 *
 *     cc host_memory.c $(pkg-config --cflags --libs fsner) -pthread -o host_memory
 *     ./host_memory TABLE FILE ENGINES CALLERS
 */
#include "../bindings/tests/common.h"

#include <pthread.h>
#include <time.h>

static fsner_engine **engines;
static size_t engine_count, len, next;
static char *text;

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void tag(const char *line) {
    fsner_spans *spans;
    const size_t turn = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);
    OK(fsner_engine_tag(engines[turn % engine_count], line, strcspn(line, "\n"), &spans, NULL));
    fsner_spans_free(spans);
}

static void *tag_all(void *unused) {
    for (size_t at = 0; at < len; at += strcspn(text + at, "\n") + 1) {
        tag(text + at);
    }
    return unused;
}

int main(int argc, char **argv) {
    CHECK(argc == 5);
    text = read_file(argv[2], &len);
    const size_t count = (size_t)atoi(argv[3]), callers = (size_t)atoi(argv[4]);
    pthread_t *threads = calloc(callers, sizeof *threads);
    engines = calloc(count, sizeof *engines);
    double first = -milliseconds();
    while (engine_count < count) {
        fsner_options *options = fsner_options_new();
        OK(fsner_options_set_threads(options, 1, NULL));
        OK(fsner_engine_open(argv[1], options, &engines[engine_count++], NULL));
        fsner_options_free(options);
        if (engine_count == 1) {
            tag(text);
            first += milliseconds();
        }
    }
    const double started = milliseconds();
    for (size_t i = 0; i < callers; i++) {
        CHECK(pthread_create(&threads[i], NULL, tag_all, NULL) == 0);
    }
    for (size_t i = 0; i < callers; i++) {
        pthread_join(threads[i], NULL);
    }
    const double line = (milliseconds() - started) / (double)next, peak = process_status("VmHWM:") * 1.024e-3;
    printf("{\"first_ms\": %.2f, \"line_ms\": %.4f, \"peak_mb\": %.1f}\n", first, line, peak);
    return 0;
}
