/* read/roles.h: fills the facets that follow from a part's names, by the vocabulary. */
#ifndef RS_READ_ROLES_H
#define RS_READ_ROLES_H

#include "read/reader.h"

/* Makes a step of each range with that role, if the part has none yet. */
void rs_roles_find_steps(struct rs_rank *part, const rs_vocabulary *own);

void rs_roles_find_groups(struct rs_rank *part, const rs_vocabulary *own);

/* Fills its waits, stalls and sites. */
void rs_roles_find_causes(struct rs_rank *part, const rs_vocabulary *own);

/* Adds the calls of MPI-IO to its file accesses. */
void rs_roles_find_files(struct rs_rank *part);

/* Accepts NULL. */
bool rs_call_is_mpi_io(const char *name);

/* Whether a call starts or ends a communication library. Accepts NULL. */
bool rs_call_starts_or_ends(const char *name);

#endif
