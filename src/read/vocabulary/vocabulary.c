/* read/vocabulary/vocabulary.c: finds phrases in names, and reads the user's own. */
#include "read/vocabulary/vocabulary.h"

#include "base/index.h"
#include "read/lines.h"

#include <ctype.h>

enum {
    LETTERS_MAX = 512
};

/* A name's letters and digits in lower case. Its end counts as the start of a word. */
struct words {
    char letters[LETTERS_MAX + 1];
    bool starts_word[LETTERS_MAX + 1];
    size_t size;
};

/* A name in another script is one word to each run of its letters. */
static bool is_letter_or_digit(unsigned char c)
{
    return c >= 0x80 || isalnum(c);
}

static bool begins_word(unsigned char before, unsigned char c, unsigned char after)
{
    return !is_letter_or_digit(before) || !isdigit(before) != !isdigit(c) ||
           (isupper(c) && (islower(before) || islower(after)));
}

static void split(struct rs_bytes name, struct words *words)
{
    const unsigned char *text = (const unsigned char *)name.data;

    words->size = 0;
    for (size_t i = 0; i < name.size && words->size < LETTERS_MAX; i++) {
        if (!is_letter_or_digit(text[i]))
            continue;
        words->starts_word[words->size] =
            begins_word(i > 0 ? text[i - 1] : ' ', text[i], i + 1 < name.size ? text[i + 1] : ' ');
        words->letters[words->size++] = (char)tolower(text[i]);
    }
    words->letters[words->size] = '\0';
    words->starts_word[words->size] = true;
}

/* Where the words of a phrase without stars end, if they begin at `at`; else SIZE_MAX. */
static size_t end_of(const struct words *words, size_t at, struct rs_bytes piece)
{
    for (size_t i = 0; i < piece.size; i++) {
        unsigned char c = (unsigned char)piece.data[i];

        if ((c == '^' && at > 0) || (c == '$' && at < words->size) ||
            (is_letter_or_digit(c) && (char)tolower(c) != words->letters[at++]))
            return SIZE_MAX;
    }
    return words->starts_word[at] ? at : SIZE_MAX;
}

static bool has_phrase(const struct words *words, struct rs_bytes phrase)
{
    size_t at = 0;

    for (struct rs_bytes piece; rs_bytes_split(&phrase, '*', &piece);) {
        size_t end = SIZE_MAX;

        for (; end == SIZE_MAX && at <= words->size; at++)
            if (words->starts_word[at])
                end = end_of(words, at, piece);
        if (end == SIZE_MAX)
            return false;
        at = end;
    }
    return at > 0;
}

static bool has_any(const struct words *words, const char *phrases)
{
    for (struct rs_bytes rest = rs_bytes_of(phrases), phrase; rs_bytes_split(&rest, ',', &phrase);)
        if (has_phrase(words, rs_bytes_trim(phrase)))
            return true;
    return false;
}

static const struct rs_term *term_of(const struct rs_term *table, struct rs_bytes role)
{
    for (; table->phrases; table++)
        if (table->role && rs_bytes_is_nocase(role, table->role))
            return table;
    return NULL;
}

static int search(const rs_vocabulary *own, const struct rs_term *table, struct rs_bytes name)
{
    struct words words;

    split(name, &words);
    for (size_t i = 0; i < own->count; i++) {
        const struct rs_term *term = term_of(table, rs_bytes_of(own->items[i].role));

        if (term && has_any(&words, own->items[i].phrases))
            return term->value;
    }
    for (; table->phrases; table++)
        if (has_any(&words, table->phrases))
            return table->value;
    return -1;
}

/* Every rank has much the same names, so a thread remembers what the built-in tables said. */
int rs_vocabulary_find(const rs_vocabulary *own, const struct rs_term *table, struct rs_bytes name)
{
    static _Thread_local struct answer {
        uint64_t question;
        int value;
    } answers[8192];

    if (own->count > 0)
        return search(own, table, name);

    uint64_t question = rs_hash_int(rs_hash_bytes(name.data, name.size), (intptr_t)table);
    struct answer *answer = &answers[question % RS_COUNT(answers)];
    if (answer->question != question)
        *answer = (struct answer){question, search(own, table, name)};
    return answer->value;
}

#define LIST(name) rs_terms_##name,
static const struct rs_term *const tables[] = {RS_VOCABULARY_TABLES(LIST)};

static enum rs_status add_line(struct rs_bytes line, struct rs_arena *arena, struct rs_error *error,
                               rs_vocabulary *own)
{
    struct rs_bytes phrases = line, role;
    const char *roles = "";

    rs_bytes_split(&phrases, ':', &role);
    role = rs_bytes_trim(role);
    if (rs_bytes_trim(phrases).size == 0)
        return rs_fail(error, RS_BAD_INPUT, "write a role and its words, as in 'loader: fetch'");
    for (struct rs_bytes rest = phrases, phrase; rs_bytes_split(&rest, ',', &phrase);) {
        struct words words;

        split(phrase = rs_bytes_trim(phrase), &words);
        if (phrase.size > 0 && words.size == 0)
            return rs_fail(error, RS_BAD_INPUT, "the phrase '%.40s' has no word",
                           rs_arena_copy(arena, phrase));
    }
    for (size_t i = 0; i < RS_COUNT(tables); i++) {
        const struct rs_term *term = term_of(tables[i], role);

        if (term)
            return RS_PUSH(own, (struct rs_term){term->role, 0, rs_arena_copy(arena, phrases)})
                       ? RS_OK
                       : rs_fail_memory(error);
        for (term = tables[i]; term->phrases; term++)
            if (term->role && term == term_of(tables[i], rs_bytes_of(term->role)))
                roles = rs_arena_printf(arena, "%s%s%s", roles, *roles ? ", " : "", term->role);
    }
    return rs_fail(error, RS_BAD_INPUT, "'%.40s' is no role; the roles are %s",
                   rs_arena_copy(arena, role), roles);
}

/* A line without its comment, as the tables are written: with plain spaces, and commas between
 * phrases. NULL if it is no text. */
static const char *plain_line(struct rs_bytes line, struct rs_arena *arena)
{
    char *text = RS_NEW(arena, char, line.size + 1), *out = text;

    while (text && line.size > 0) {
        size_t size = line.data[0] ? rs_utf8_length(line) : 0;

        if (size == 0)
            return NULL;
        if (line.data[0] == '#' && (out == text || out[-1] == ' '))
            break;
        if (line.data[0] == '\t')
            *out++ = ' ';
        else if (line.data[0] == ';')
            *out++ = ',';
        else
            out = mempcpy(out, line.data, size);
        line = (struct rs_bytes){line.data + size, line.size - size};
    }
    return text ? text : "";
}

enum rs_status rs_vocabulary_load(const char *path, struct rs_arena *arena, struct rs_error *error,
                                  rs_vocabulary *own)
{
    struct rs_lines lines;

    rs_lines_open(&lines, &(struct rs_file){path}, error);
    while (rs_lines_next(&lines)) {
        const char *text = plain_line(lines.text, arena);

        if (!text)
            lines.status = rs_fail(error, RS_BAD_INPUT, "it is not UTF-8 text");
        else if (rs_bytes_trim(rs_bytes_of(text)).size > 0)
            lines.status = add_line(rs_bytes_of(text), arena, error, own);
        if (lines.status != RS_OK)
            rs_error_prefix(error, rs_arena_printf(arena, "line %lld", (long long)lines.number));
    }

    enum rs_status status = arena->failed ? rs_fail_memory(error) : lines.status;
    if (status != RS_OK)
        rs_error_prefix(error, path);
    rs_lines_close(&lines);
    return status;
}
