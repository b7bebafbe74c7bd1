/* The log handler. */
#include <pthread.h>
#include <stdio.h>

#include "scope/internal.h"

/* A message may quote a file or a model, which must not be able to drive the terminal. */
static void write_escaped(const char *text, FILE *stream)
{
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++) {
        bool is_c0 = (*c < 0x20 && *c != '\n' && *c != '\t') || *c == 0x7f;
        bool is_c1_in_utf8 = is_upper_control(c[0], c[1]);
        if (is_c1_in_utf8)
            c++;
        if (is_c0 || is_c1_in_utf8)
            fprintf(stream, "\\x%02x", *c);
        else
            putc(*c, stream);
    }
}

static void write_to_stderr(tch_log_level level, const char *message, void *context)
{
    (void)context;
    flockfile(stderr);
    fputs(level == TCH_LOG_WARNING ? "torchc: warning: " : "torchc: error: ", stderr);
    write_escaped(message, stderr);
    putc('\n', stderr);
    funlockfile(stderr);
}

/* Recursive, because a handler may call the library. */
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static tch_log_handler current_handler = write_to_stderr;
static void *current_context;

/* Another thread, such as a loader's worker, may have been logging. */
static void free_mutex(void)
{
    mutex = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, free_mutex);
}

void tch_log_set_handler(tch_log_handler handler, void *context)
{
    pthread_mutex_lock(&mutex);
    current_handler = handler != NULL ? handler : write_to_stderr;
    current_context = context;
    pthread_mutex_unlock(&mutex);
}

void log_message(tch_log_level level, const char *message)
{
    pthread_mutex_lock(&mutex);
    current_handler(level, message, current_context);
    pthread_mutex_unlock(&mutex);
}
