"""How a time limit is shared among the stages. Each is a share of the time left when the stage begins."""

MMPC_SHARE = 0.4  # a search within a partial skeleton beats no search within a whole one
FIRST_CLIMB_SHARE = 0.3  # it is only the starting point
POOL_SHARE = 0.8  # of a round; what the pool gains is of no use until orderings are searched
NARROWING_SHARE = 0.5  # for finding an adaptive super-structure that another search then works in
ENUMERATION_SHARE = 0.7  # small sets come first, so a search over those in hand is worth the rest
HEURISTIC_SHARE = 0.8  # in COS, where the graph matters more than its proof
ATTEMPT_SHARE = 0.6  # for a proof over many edges, when one over fewer could follow
INCUMBENT_SHARE = 0.5  # for the graphs that a proof starts from
SCREENING_SHARE = 0.5  # among thousands of variables, a graph over some of them beats none over all
EM_SHARE = 0.6  # for filling gaps; the last search and the check of its arcs need the rest
FIRST_FILLING_SHARE = 0.3  # of that, for the regressions that start the emptiest columns
COMPLETED_SEARCH_SHARE = 0.8  # for that search
