"""One histogram of a family and several extra variables at once. Each extension's table is a margin of it.

A histogram's time goes into adding one to a count for each row, however many variables the count is of. So with far
more rows than counts, extensions can share that work.
"""

import numpy as np

from ..._core.constants import NONE
from ..._core.jit import inline_kernel, inner_kernel
from .counting import BLOCK_ROWS, Codes

_FEWEST_ROWS_PER_COUNT = 4  # with fewer, taking the margins costs more than the shared work saves
_MOST_COUNTS = 2**16 - 1  # so that a count's place fits 16 bits, which makes working it out quicker


def most_joint_counts(n_rows: int) -> int:
    return min(n_rows // _FEWEST_ROWS_PER_COUNT, _MOST_COUNTS)


@inline_kernel
def _append_states(codes: Codes, variable: int, first_row: int, places: np.ndarray) -> None:
    """Make the variable's state the last digit of each row's place, in the block that starts at this row."""
    n_states = np.uint16(codes.n_states[variable])
    values = codes.values[variable, first_row : first_row + len(places)]
    for row in range(len(places)):
        places[row] = places[row] * n_states + values[row]


@inner_kernel
def count_jointly(
    codes: Codes, parents: np.ndarray, child: int, extras: np.ndarray, scratch: np.ndarray, joint: np.ndarray
) -> None:
    """Fill `joint`, whose axes are the extra variables, the parents and the child. `scratch` is (BLOCK_ROWS,)."""
    n_rows = codes.values.shape[1]
    for place in range(len(joint)):
        joint[place] = 0
    for first_row in range(0, n_rows, BLOCK_ROWS):
        places = scratch[: min(BLOCK_ROWS, n_rows - first_row)]
        for row in range(len(places)):
            places[row] = 0
        for extra in extras:
            _append_states(codes, extra, first_row, places)
        for parent in parents:
            if parent != NONE:
                _append_states(codes, parent, first_row, places)
        _append_states(codes, child, first_row, places)
        for row in range(len(places)):
            joint[places[row]] += 1


@inner_kernel
def take_margin(codes: Codes, joint: np.ndarray, extras: np.ndarray, kept: int, counts: np.ndarray) -> None:
    """Fill `counts` with the sums of `joint` over all the extra variables but `extras[kept]`.

    That variable is among the first axes of `joint`, and becomes the last axis of `counts`, as `Tables` has it.
    """
    width = codes.n_states[extras[kept]]
    n_cells = len(counts) // width
    n_later = 1  # the configurations of the extra variables after the kept one
    for extra in extras[kept + 1 :]:
        n_later *= codes.n_states[extra]

    for entry in range(len(counts)):
        counts[entry] = 0
    for configuration in range(len(joint) // n_cells):  # of all the extra variables
        state = configuration // n_later % width
        of_state = counts[state::width]
        of_configuration = joint[configuration * n_cells :]
        for cell in range(n_cells):
            of_state[cell] += of_configuration[cell]
