/* While eight threads tag, reloads good and bad tables as often as asked. Every text must get the whole answer of one
 * table. Prints how resident memory moved. */
#include "common.h"

#include <pthread.h>

static fsner_engine *engine;
static int stopping;

static void *keep_tagging(void *count) {
    while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED)) {
        fsner_spans *spans;
        OK(fsner_engine_tag(engine, LINE, strlen(LINE), &spans, NULL));
        const bool first = fsner_spans_revision(spans) == 1;
        CHECK(fsner_spans_len(spans) == 5 && found(spans, LINE, "root", first ? "user" : "account"));
        CHECK(found(spans, LINE, "10.40.7.50", first ? "ip" : "source"));
        fsner_spans_free(spans);
        ++*(long *)count;
    }
    return NULL;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const char *tables[] = {"renamed.fsner", "cut.fsner", "garbled.fsner", "ssh.fsner", "absent.fsner"};
    const fsner_status expected[] = {FSNER_OK, FSNER_BAD_TABLE, FSNER_BAD_TABLE, FSNER_OK, FSNER_IO};
    const int reloads = atoi(argv[1]);
    long counts[8] = {0}, texts = 0, early = 0;
    pthread_t threads[8];
    fsner_options *options = fsner_options_new();
    OK(fsner_options_set_allow_rollback(options, true, NULL));
    OK(fsner_engine_open("ssh.fsner", options, &engine, NULL));
    fsner_options_free(options);
    for (size_t i = 0; i < 8; i++) {
        CHECK(pthread_create(&threads[i], NULL, keep_tagging, &counts[i]) == 0);
    }
    for (int round = 0; round < reloads; round++) {
        CHECK(fsner_engine_reload(engine, tables[round % 5], NULL) == expected[round % 5]);
        early = round == reloads / 10 ? process_status("VmRSS:") : early;
    }
    const long late = process_status("VmRSS:");
    __atomic_store_n(&stopping, 1, __ATOMIC_RELAXED);
    for (size_t i = 0; i < 8; i++) {
        pthread_join(threads[i], NULL);
        texts += counts[i];
    }
    CHECK(texts > 0);
    printf("%d reloads, %ld texts; resident %ld kB after a tenth, %ld kB at the end\n", reloads, texts, early, late);
    fsner_engine_free(engine);
    return 0;
}
