"""A recording whose calls do not fit in memory all at once."""

from functools import partial

from confined import run, unsanitized
from long_recordings import Phase, image, write


@unsanitized
def test_it_is_read_in_tiles_or_refused_with_a_time_that_fits(tmp_path):
    write(tmp_path, 4, partial(image, ranks=4, phases=[Phase(250_000, 1_000_000)], traced=1))
    capped = partial(run, memory_mib=180)
    assert capped("collectives", tmp_path, "-j1").returncode == 0
    refused = capped("efficiency", tmp_path, "-j1")
    assert refused.returncode == 1 and "would hold all 1,000,000 calls at once" in refused.stderr
    assert capped("efficiency", tmp_path, "-j1", *refused.stderr.split()[-2:]).returncode == 0
