/* base/messages.c: warnings and notes. */
#include "base/messages.h"

#include <stdarg.h>
#include <stdio.h>

void rs_messages_add(struct rs_messages *messages, const char *file, const char *format, ...)
{
    char text[2048];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    struct rs_message message = {
        .file = file ? rs_arena_copy(&messages->arena, rs_bytes_of(file)) : NULL,
        .text = rs_arena_copy(&messages->arena, rs_bytes_of(text)),
    };
    RS_PUSH(&messages->list, message);
}

void rs_messages_restrict_from(struct rs_messages *messages, size_t first, unsigned topics)
{
    for (size_t i = first; i < messages->list.count; i++)
        messages->list.items[i].topics = topics;
}

void rs_messages_restrict(struct rs_messages *messages, unsigned topics)
{
    if (messages->list.count > 0)
        rs_messages_restrict_from(messages, messages->list.count - 1, topics);
}

void rs_messages_append(struct rs_messages *messages, const struct rs_messages *more)
{
    for (size_t i = 0; i < more->list.count; i++)
        rs_messages_add(messages, more->list.items[i].file, "%s", more->list.items[i].text);
    messages->list.failed |= rs_messages_failed(more);
}

static int compare_messages(const void *left, const void *right)
{
    const struct rs_message *a = left, *b = right;
    int order = rs_compare_natural(a->file ? a->file : "", b->file ? b->file : "");

    return order ? order : rs_compare_natural(a->text, b->text);
}

void rs_messages_settle(struct rs_messages *messages)
{
    struct rs_message *items = messages->list.items;
    size_t kept = 0;

    RS_VEC_SORT(&messages->list, compare_messages);
    for (size_t i = 0; i < messages->list.count; i++)
        if (kept == 0 || compare_messages(&items[kept - 1], &items[i]) != 0)
            items[kept++] = items[i];
    messages->list.count = kept;
}

bool rs_messages_failed(const struct rs_messages *messages)
{
    return messages->list.failed || messages->arena.failed;
}

void rs_messages_free(struct rs_messages *messages)
{
    RS_VEC_FREE(&messages->list);
    rs_arena_free(&messages->arena);
}
