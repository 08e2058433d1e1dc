"""A discrete-event simulator of jobs on GPUs, which shares no rule with the replay."""
