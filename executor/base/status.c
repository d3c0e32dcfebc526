#include "base/status.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = sizeof(struct failure_text), KEPT_WARNINGS = 16 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char message[MESSAGE_BYTES];
static char warnings[KEPT_WARNINGS][MESSAGE_BYTES];
static size_t warnings_kept;
bool job_warnings_muted;

/* Messages quote users' files, which must not be able to drive a terminal. */
static void format_printable(char *text, const char *format, va_list arguments)
{
    vsnprintf(text, MESSAGE_BYTES, format, arguments);
    for (; *text; text++)
        if (((unsigned char)*text < ' ' && *text != '\n') || *text == '\x7f')
            *text = '?';
}

void failure_record(int error, const char *format, ...)
{
    int saved_errno = errno;
    pthread_mutex_lock(&lock);
    if (!message[0]) {
        va_list arguments;
        va_start(arguments, format);
        format_printable(message, format, arguments);
        va_end(arguments);
        size_t length = strlen(message);
        if (error)
            snprintf(message + length, sizeof message - length, ": %s", strerror(error));
    }
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

const char *failure_message(void)
{
    return message;
}

struct failure_text failure_take(void)
{
    struct failure_text taken;
    pthread_mutex_lock(&lock);
    memcpy(taken.text, message, sizeof message);
    message[0] = '\0';
    pthread_mutex_unlock(&lock);
    return taken;
}

void failure_clear(void)
{
    failure_take();
}

void warning(const char *format, ...)
{
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_printable(text, format, arguments);
    va_end(arguments);

    pthread_mutex_lock(&lock);
    /* An input that is read twice would give its warnings twice. */
    bool is_new = true;
    for (size_t i = 0; i < warnings_kept; i++)
        is_new &= strcmp(warnings[i], text) != 0;
    if (is_new)
        fprintf(stderr, "matfit: warning: %s\n", text);
    if (is_new && warnings_kept < KEPT_WARNINGS)
        memcpy(warnings[warnings_kept++], text, sizeof text);
    pthread_mutex_unlock(&lock);
}

size_t warning_count(void)
{
    pthread_mutex_lock(&lock);
    size_t count = warnings_kept;
    pthread_mutex_unlock(&lock);
    return count;
}

const char *warning_text(size_t index)
{
    return warnings[index];
}
