SELECT 'from tally' FROM Critical_Path -- join x
 JOIN "info_ranks" /* from matrix */