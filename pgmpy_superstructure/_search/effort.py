"""How a time limit is shared among the stages.

Each constant is the share that a stage may take of the time that is left when it begins. A higher share lets the stage
get further, and leaves less for those that follow. Without a time limit, none of them has any effect.
"""

HIDDEN_CAUSES_SHARE = 0.5  # for finding them, which is of no use without another search around them
MMPC_SHARE = 0.4  # a search within a partial skeleton beats no search within a whole one
FIRST_CLIMB_SHARE = 0.3  # hill climbing only gives the adaptive search its starting point
POOL_SHARE = 0.8  # for widening and growing the pool in a round, which is of no use until orderings are searched
NARROWING_SHARE = 0.5  # for finding an adaptive super-structure that another search then works in
ENUMERATION_SHARE = 0.7  # small parent sets are scored first, so a search over those in hand is worth the rest
HEURISTIC_SHARE = 0.8  # for PERM within COS, where the graph matters more than its proof
ATTEMPT_SHARE = 0.6  # for a proof over many edges, when one over fewer could follow
INCUMBENT_SHARE = 0.5  # for the graphs that a proof starts from
SCREENING_SHARE = 0.5  # among thousands of variables, a graph over some of them beats none over all
EM_SHARE = 0.6  # for filling gaps; the last search and the check of its arcs need the rest
FIRST_FILLING_SHARE = 0.3  # within EM, for the regressions that start the emptiest columns
COMPLETED_SEARCH_SHARE = 0.8  # for the last search, on the completed table; the check of its arcs needs the rest
