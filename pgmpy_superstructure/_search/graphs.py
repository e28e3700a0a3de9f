"""Kernels on a graph that is held as `parents`, (n_variables, width): a row for each child, padded with NONE."""

import numpy as np

from .._core.constants import NONE
from .._core.jit import allocating_kernel


@allocating_kernel
def sort_topologically(parents: np.ndarray, preferred_order: np.ndarray, position: np.ndarray) -> bool:
    """Fill `position` by placing each variable of `preferred_order` in turn, right after its ancestors.

    Return False if the graph has a cycle.
    """
    n_variables, width = parents.shape
    path = np.empty(n_variables, np.int64)  # the stack of a depth-first search, from a child up through its ancestors
    next_place = np.empty(n_variables, np.int64)  # of the next parent to visit; NONE until the variable is reached
    for variable in range(n_variables):
        position[variable] = NONE
        next_place[variable] = NONE
    n_placed = 0
    for start in preferred_order:
        if next_place[start] != NONE:
            continue
        depth = 0
        path[0] = start
        next_place[start] = 0
        while depth >= 0:
            variable = path[depth]
            if next_place[variable] == width:  # all its parents are placed
                position[variable] = n_placed
                n_placed += 1
                depth -= 1
                continue
            parent = parents[variable, next_place[variable]]
            next_place[variable] += 1
            if parent != NONE and position[parent] == NONE:
                if next_place[parent] != NONE:  # reached but not placed, so it is on the path
                    return False
                depth += 1
                path[depth] = parent
                next_place[parent] = 0
    return True


@allocating_kernel
def mark_descendants(parents: np.ndarray, order: np.ndarray, is_descendant: np.ndarray) -> None:
    """Set `is_descendant[v, u]` where u descends from v. It must come as the identity, and `order` be topological."""
    for index in range(len(order) - 1, -1, -1):
        child = order[index]
        of_child = is_descendant[child]
        for parent in parents[child]:
            if parent != NONE:
                of_parent = is_descendant[parent]
                for other in range(len(of_child)):
                    of_parent[other] |= of_child[other]


@allocating_kernel
def label_differences(parent_sets: np.ndarray, one: np.ndarray, other: np.ndarray, label: np.ndarray) -> None:
    """Group the variables whose parents differ between two graphs, which each give a row of `parent_sets` for each.

    Two such variables share a group if an arc of either graph joins them. `label` gets the lowest variable of each
    one's group. This is a union-find, in which a label leads to a lower one until it reaches the group's root.
    """
    for variable in range(len(label)):
        label[variable] = variable
    for child in range(len(label)):
        if one[child] == other[child]:
            continue
        for row in (one[child], other[child]):
            for parent in parent_sets[row]:
                if parent == NONE or one[parent] == other[parent]:
                    continue
                child_root = child
                while label[child_root] != child_root:
                    child_root = label[child_root]
                parent_root = np.int64(parent)
                while label[parent_root] != parent_root:
                    parent_root = label[parent_root]
                root = min(child_root, parent_root)
                label[child_root] = root
                label[parent_root] = root
                label[child] = root
                label[parent] = root
    for variable in range(len(label)):  # in rising order, so one step reaches the root
        label[variable] = label[label[variable]]
