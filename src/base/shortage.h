/* base/shortage.h: counts the times that memory ran out, in the whole process. Should a caller
 * overlook a container's `failed`, this still keeps an incomplete result from being given out. */
#ifndef RS_BASE_SHORTAGE_H
#define RS_BASE_SHORTAGE_H

void rs_shortage_note(void);
unsigned long rs_shortage_count(void);

#endif
