/* cli/record/deaths.h: notes in the recordings of killed processes when and how they ended, which
 * they cannot do themselves. */
#ifndef RS_CLI_RECORD_DEATHS_H
#define RS_CLI_RECORD_DEATHS_H

#include "cli/record/folder.h"
#include "cli/record/process.h"

void rs_note_deaths(struct rs_folder *folder, struct rs_ending ending);

#endif
