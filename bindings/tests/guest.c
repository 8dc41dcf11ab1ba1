/* Tests that the library leaves its host's process alone while an encoder is loaded. Takes the file of ONNX Runtime, to play a host that uses it. */
#include "common.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static fsner_engine *engine;
static int stopping, logged;

static bool tags(void) {
    fsner_spans *spans;
    const bool right = fsner_engine_tag(engine, SENTENCE, strlen(SENTENCE), &spans, NULL) == FSNER_OK &&
                       found(spans, SENTENCE, "Maria Lopez", "person");
    fsner_spans_free(spans);
    return right;
}

static void *keep_tagging(void *unused) {
    while (!__atomic_load_n(&stopping, __ATOMIC_RELAXED)) {
        CHECK(tags());
    }
    return unused;
}

static void note(int32_t level, const char *message, void *context) {
    *(int *)context += level == FSNER_LOG_DEBUG && strstr(message, "loaded ONNX Runtime");
}

/* The host makes its own environment, through the fourth entry of the runtime's table of functions. */
static void use_the_runtime_as_a_host(const char *path) {
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL), *environment = NULL;
    CHECK(library);
    typedef void *(*Function)();
    Function get_base;
    *(void **)&get_base = dlsym(library, "OrtGetApiBase");
    const Function *api = ((Function *)get_base())[0](17);
    CHECK(api[3](2, "host", &environment) == NULL && environment);
}

static void forks_while_others_tag(void) {
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++) {
        CHECK(pthread_create(&threads[i], NULL, keep_tagging, NULL) == 0);
    }
    for (int round = 0, status; round < 4; round++) {
        if (round == 2) {
            __atomic_store_n(&stopping, 1, __ATOMIC_RELAXED);
            pthread_join(threads[0], NULL), pthread_join(threads[1], NULL);
        }
        if (fork() == 0) {
            alarm(60);
            fsner_spans *spans;
            const fsner_status outcome = fsner_engine_tag(engine, SENTENCE, strlen(SENTENCE), &spans, NULL);
            const bool right = outcome == FSNER_OK ? tags() : outcome == FSNER_STOPPED && round < 2;
            fsner_engine_free(engine);
            _exit(!right);
        }
        CHECK(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 0);
    }
}

static long wakings(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

static size_t environment_size(void) {
    size_t size = 0;
    for (char **entry = environ; *entry; entry++) {
        size += strlen(*entry) + 1;
    }
    return size;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const long handlers = process_status("SigCgt:");
    const size_t environment = environment_size();
    use_the_runtime_as_a_host(argv[1]);
    fsner_set_log_callback(note, FSNER_LOG_DEBUG, &logged);
    for (int round = 0; round < 3; round++) {
        fsner_engine_free(engine);
        engine = open_with_threads("names.fsner", 2);
        CHECK(tags() && process_status("Threads:") == 1 && logged == (round > 0));
        /* Only floats need the runtime. */
        fsner_options *in_floats = fsner_options_new();
        fsner_engine *other;
        OK(fsner_options_set_precision(in_floats, "fp32", NULL));
        OK(fsner_engine_open("names.fsner", in_floats, &other, NULL));
        CHECK(process_status("Threads:") == 1);
        fsner_engine_free(other);
        fsner_options_free(in_floats);
    }
    CHECK(logged == 1 && process_status("SigCgt:") == handlers && environment_size() == environment);

    fsner_stream *stream;
    OK(fsner_stream_open(engine, &stream, NULL));
    CHECK(process_status("Threads:") == 3);
    const long before = wakings();
    usleep(300000);
    CHECK(wakings() - before < 10);
    fsner_stream_free(stream);

    forks_while_others_tag();
    OK(fsner_engine_reload(engine, "ssh.fsner", NULL));
    OK(fsner_engine_reload(engine, "names.fsner", NULL));
    CHECK(tags());
    fsner_engine_free(engine);
    return 0;
}
