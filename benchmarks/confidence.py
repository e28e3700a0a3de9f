"""The bootstrap beside bnlearn's boot.strength with tabu, on the first 5,000 rows of its alarm data."""

from common import QUIET, from_r, show, timed

from pgmpy_superstructure import PERM, bootstrap

N_ROWS, N_REPLICATES = 5_000, 200


def run() -> None:
    data = from_r(f"head(bnlearn::alarm, {N_ROWS})")
    PERM(data).estimate(**QUIET)
    ours = timed(lambda: bootstrap(PERM, data, N_REPLICATES, **QUIET))[0]
    call = f"bnlearn::boot.strength(head(bnlearn::alarm, {N_ROWS}), R = {N_REPLICATES}, algorithm = 'tabu')"
    theirs = from_r(f"system.time({call})[['elapsed']]").squeeze()
    show("Bootstrap", [{"replicates": N_REPLICATES, "s": ours, "bnlearn s": theirs, "ratio": theirs / ours}])
