/* analyze/diff/messages.c: what the two sides say, as the comparison's own messages. */
#include "analyze/diff/diff.h"

/* Both sides may say the same, and a message without a file must tell whose it is. */
static void pass_on(struct rs_messages *to, const struct rs_messages *from, int side)
{
    for (size_t i = 0; i < from->list.count; i++)
        rs_messages_add(to, from->list.items[i].file, "%s%s",
                        from->list.items[i].file ? ""
                        : side                   ? "B: "
                                                 : "A: ",
                        from->list.items[i].text);
    rs_messages_settle(to);
}

void rs_diff_pass_on(struct rs_result *result, const struct rs_result *profile, int side)
{
    pass_on(&result->warnings, &profile->warnings, side);
    pass_on(&result->notes, &profile->notes, side);
}
