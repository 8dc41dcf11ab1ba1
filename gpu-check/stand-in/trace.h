/* The trace: a line for each call of a stand-in library, appended to the file that STAND_IN_TRACE names. */
#pragma once

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int trace_file = -1;

__attribute__((constructor)) static void open_trace(void) {
    const char *path = getenv("STAND_IN_TRACE");
    if (path) trace_file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
}

/* Returns 0, which is success in each of NVIDIA's libraries. One write keeps the lines of threads apart. */
__attribute__((format(printf, 1, 2))) static inline int trace(const char *format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= (int)sizeof line) abort();
    line[length++] = '\n';
    if (trace_file >= 0 && write(trace_file, line, length) != length) abort();
    return 0;
}

/* A number that the check has put in the environment. */
static inline int setting(const char *name) {
    const char *value = getenv(name);
    if (!value) {
        fprintf(stderr, "the stand-in needs %s\n", name);
        abort();
    }
    return atoi(value);
}
