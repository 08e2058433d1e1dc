/* base/leftovers.h: temporary files that a signal must not leave behind. */
#ifndef RS_BASE_LEFTOVERS_H
#define RS_BASE_LEFTOVERS_H

/* Notes a file or a folder, which need not exist yet. Returns a ticket, or 0 if there are
 * too many. */
int rs_leftovers_add(const char *path);

/* Accepts 0. */
void rs_leftovers_forget(int ticket);

/* Removes them all. Safe in a signal handler; the library itself installs none. */
void rs_leftovers_remove(void);

/* Removes a file, or a folder with all that is in it. It follows no link. Also safe in a handler.
 */
void rs_remove_tree(const char *path);

#endif
