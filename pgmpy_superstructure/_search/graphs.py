"""Kernels on a graph held as a padded row of parents for each variable."""

import numpy as np

from .._core.constants import NONE
from .._core.jit import allocating_kernel


@allocating_kernel
def sort_topologically(parents: np.ndarray, visit: np.ndarray, position: np.ndarray) -> bool:
    """Fill `position`, placing each of `visit` in turn right after its ancestors. False if there is a cycle."""
    n, width = parents.shape
    path, next_place = np.empty(n, np.int64), np.empty(n, np.int64)
    for variable in range(n):
        position[variable], next_place[variable] = NONE, NONE
    n_placed = 0
    for root in visit:
        if next_place[root] != NONE:
            continue
        path[0], next_place[root], depth = root, 0, 0
        while depth >= 0:
            variable = path[depth]
            if next_place[variable] == width:
                position[variable] = n_placed
                n_placed, depth = n_placed + 1, depth - 1
                continue
            parent = parents[variable, next_place[variable]]
            next_place[variable] += 1
            if parent != NONE and position[parent] == NONE:
                if next_place[parent] != NONE:
                    return False
                depth += 1
                path[depth], next_place[parent] = parent, 0
    return True


@allocating_kernel
def mark_descendants(parents: np.ndarray, order: np.ndarray, below: np.ndarray) -> None:
    """Set `below[v, u]`, which comes as the identity, where u descends from v. `order` is topological."""
    for at in range(len(order) - 1, -1, -1):
        of_child = below[order[at]]
        for parent in parents[order[at]]:
            if parent != NONE:
                of_parent = below[parent]
                for other in range(len(of_child)):
                    of_parent[other] |= of_child[other]


@allocating_kernel
def label_differences(parents: np.ndarray, one: np.ndarray, other: np.ndarray, label: np.ndarray) -> None:
    """Group the variables whose rows of `parents` differ between two graphs, joining those that an arc of either
    joins. Each gets the lowest variable of its group as its label."""
    for variable in range(len(label)):
        label[variable] = variable
    for child in range(len(label)):
        for row in (one[child], other[child]):
            for parent in parents[row]:
                if parent != NONE and one[child] != other[child] and one[parent] != other[parent]:
                    first, second = child, np.int64(parent)
                    while label[first] != first:
                        first = label[first]
                    while label[second] != second:
                        second = label[second]
                    label[first] = label[second] = label[child] = label[parent] = min(first, second)
    for variable in range(len(label)):
        label[variable] = label[label[variable]]
