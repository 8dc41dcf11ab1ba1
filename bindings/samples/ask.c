/* Asks a language model about a text without showing it the personal data, and puts that back into the answer.
 *
 *     cc ask.c $(pkg-config --cflags --libs fsner) -Wl,-rpath,PREFIX/lib -o ask
 *     ./ask builtin:pii 'Write to Ida Berg at ida@example.org.'
 */
#include <fsner.h>

#include <stdio.h>
#include <string.h>

/* Stands for the call to your model. */
static void model(const char *prompt, char *answer, size_t room) {
    fprintf(stderr, "The model sees: %s\n", prompt);
    snprintf(answer, room, "You said: %s", prompt);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: ask TABLE TEXT\n", stderr);
        return 2;
    }
    fsner_vault *vault = fsner_vault_new();
    fsner_redact_options *options = fsner_redact_options_new();
    fsner_engine *engine = NULL;
    fsner_bytes *safe = NULL, *restored = NULL;
    fsner_error *error = NULL;
    char answer[4096];

    if (fsner_engine_open(argv[1], NULL, &engine, &error) == FSNER_OK &&
        fsner_redact_options_set_vault(options, vault, &error) == FSNER_OK &&
        fsner_engine_redact(engine, argv[2], strlen(argv[2]), options, &safe, &error) == FSNER_OK) {
        model((const char *)fsner_bytes_data(safe), answer, sizeof answer);
        fsner_vault_restore(vault, answer, strlen(answer), &restored, &error);
    }
    const int status = restored ? 0 : 1;
    if (restored) {
        puts((const char *)fsner_bytes_data(restored));
    } else {
        fprintf(stderr, "ask: %s\n", fsner_error_message(error));
    }
    fsner_error_free(error);
    fsner_bytes_free(restored);
    fsner_bytes_free(safe);
    fsner_engine_free(engine);
    fsner_redact_options_free(options);
    fsner_vault_free(vault);
    return status;
}
