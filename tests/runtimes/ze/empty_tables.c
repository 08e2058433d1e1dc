/* The tables that the test double of a Level Zero driver leaves empty. */
#define TABLE(name)                                                                 \
    __attribute__((weak, visibility("default"))) int name(int version, void *table) \
    {                                                                               \
        (void)version;                                                              \
        (void)table;                                                                \
        return 0;                                                                   \
    }

#include "ze_tables.inc"
