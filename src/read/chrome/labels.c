/* read/chrome/labels.c: reads labels, and turns them into ranks. */
#include "read/chrome/labels.h"

#include <ctype.h>
#include <strings.h>

static bool take_word(struct rs_bytes *text, const char *word)
{
    if (text->size < strlen(word) || strncasecmp(text->data, word, strlen(word)) != 0)
        return false;
    *text = rs_bytes_between(text->data + strlen(word), rs_bytes_end(*text));
    return true;
}

static void skip_punctuation(struct rs_bytes *text)
{
    while (text->size > 0 && !isalnum((unsigned char)text->data[0]) && text->data[0] != '"')
        *text = rs_bytes_between(text->data + 1, rs_bytes_end(*text));
}

static bool parse(struct rs_bytes text, struct rs_chrome_label *label)
{
    enum {
        BITS_A_NUMBER = 15,
        NUMBERS_MAX = 4
    };
    static const char *const words[] = {"rank", "tp", "dp", "pp", "ep"};

    *label = (struct rs_chrome_label){RS_UNKNOWN};
    skip_punctuation(&text);
    for (size_t word = 0, count = 0; word < RS_COUNT(words) && count < NUMBERS_MAX; word++) {
        if (!take_word(&text, words[word]))
            continue;
        skip_punctuation(&text);

        int64_t number = rs_take_int(&text);
        if (number < 0 || number >> BITS_A_NUMBER)
            return false;
        label->rank = count == 0 ? number : label->rank;
        label->order += number << (BITS_A_NUMBER * count++);
        skip_punctuation(&text);
    }
    label->pid = rs_take_int(&text);
    return label->rank != RS_UNKNOWN;
}

bool rs_chrome_has_labels(struct rs_bytes head)
{
    enum {
        PIDS_TRIED = 8
    };
    struct rs_chrome_label label;

    for (int i = 0; i < PIDS_TRIED && (head = rs_bytes_after(head, "\"pid\"")).size > 0; i++) {
        skip_punctuation(&head);
        if (take_word(&head, "\"") && parse(head, &label))
            return true;
    }
    return false;
}

size_t rs_chrome_label_of(struct rs_chrome_labels *labels, struct rs_bytes pid)
{
    struct rs_chrome_label label;

    if (!parse(pid, &label))
        return SIZE_MAX;

    uint32_t position = rs_numbering_take(&labels->known, (uint64_t)label.order);
    if (position == labels->list.count)
        RS_PUSH(&labels->list, label);
    /* A device's rows have its small number for a pid. */
    if (position < labels->list.count)
        labels->list.items[position].pid = rs_max(labels->list.items[position].pid, label.pid);
    return position;
}

/* A label's first number is the rank, unless two labels share it. */
void rs_chrome_number_labelled(struct rs_chrome_labels *labels, struct rs_chrome_part *parts,
                               size_t count)
{
    struct rs_arena outcome = {0};
    struct rs_numbering firsts = {0};
    rs_keys order = {0};

    for (uint32_t i = 0; i < labels->list.count && i < count; i++) {
        rs_numbering_take(&firsts, (uint64_t)labels->list.items[i].rank);
        RS_PUSH(&order, (struct rs_key){labels->list.items[i].order, 0, i});
    }
    rs_keys_sort(&order);
    for (size_t i = 0; i < order.count; i++) {
        struct rs_chrome_label label = labels->list.items[order.items[i].item];
        struct rs_rank *rank = parts[order.items[i].item].rank;

        rank->number = (int32_t)(firsts.keys.count == order.count ? label.rank : (int64_t)i);
        rank->pid = label.pid;
        if (labels->world_size >= (int64_t)order.count)
            rank->world_size = rs_chrome_small(labels->world_size);
    }
    rs_numbering_free(&firsts, &outcome);
    rs_numbering_free(&labels->known, &outcome);
    if (count > 0)
        parts[0].rank->failed |= outcome.failed || order.failed || labels->list.failed;
    RS_VEC_FREE(&order);
    RS_VEC_FREE(&labels->list);
}
