/* tests/unit/unit.h: cmocka, and a folder for each test. */
#ifndef RS_TESTS_UNIT_H
#define RS_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Make a new folder the current one, and remove it. */
int enter_scratch_folder(void **state);
int leave_scratch_folder(void **state);

#define TEST_IN_FOLDER(test) \
    cmocka_unit_test_setup_teardown(test, enter_scratch_folder, leave_scratch_folder)

void write_file(const char *name, const char *text);

#endif
