/* base/shortage.c: the count of failed allocations. */
#include "base/shortage.h"

#include <stdatomic.h>

static atomic_ulong count;

void rs_shortage_note(void)
{
    count++;
}

unsigned long rs_shortage_count(void)
{
    return count;
}
