"""How far COS reaches."""

from functools import partial

import numpy as np
from common import QUIET, random_data, show, timed

from pgmpy_superstructure import COS


def run() -> None:
    seconds = []
    for seed in (0, *range(30)):
        data, skeleton = random_data(40, 2.5, 5_000, seed)
        seconds.append(timed(partial(COS(data).estimate, super_structure=skeleton, method="dp", **QUIET))[0])
    summary = {"problems": 30, "median s": np.median(seconds[1:]), "longest s": max(seconds[1:])}
    show("COS on 40 variables of mean degree 2.5", [summary])
