# bnlearn's learners on columns V1, V2, ... Arcs go back as column numbers: all tails, then all heads.

# bnlearn only warns of an argument that it ignores, so that becomes an error. Its other warnings are of its own tests.
# Restarts and permutation tests get a fixed seed, and the session's random numbers stay as they were.
strictly <- function(code) {
  seed <- get0(".Random.seed", globalenv())
  on.exit(if (is.null(seed)) rm(".Random.seed", envir = globalenv()) else assign(".Random.seed", seed, globalenv()))
  set.seed(0)
  withCallingHandlers(code, warning = function(w) {
    if (grepl("unused argument", conditionMessage(w))) stop(conditionMessage(w), call. = FALSE)
    invokeRestart("muffleWarning")
  })
}

# A column of no states is a measurement.
as_data <- function(values, n_states) {
  values <- matrix(replace(values, is.nan(values), NA), ncol = length(n_states))
  columns <- lapply(seq_along(n_states), function(v) {
    if (n_states[v] == 0) return(values[, v])
    structure(as.integer(values[, v]) + 1L, levels = paste0("s", seq_len(n_states[v])), class = "factor")
  })
  list2DF(setNames(columns, paste0("V", seq_along(columns))))
}

as_numbers <- function(arcs, data) match(arcs, names(data)) - 1L

# Each earlier node has settled its pair with the current one: it is whitelisted, or its column is left out.
sets_with_backtracking <- function(data, learn, method, test, alpha) {
  nodes <- names(data)
  member <- matrix(FALSE, length(nodes), length(nodes))
  for (v in seq_along(nodes)) {
    settled <- nodes[member[, v]]
    later <- seq_along(nodes) > v
    if (any(later)) {
      found <- learn(data[member[, v] | seq_along(nodes) >= v], nodes[v], method = method,
                     whitelist = if (length(settled)) settled, test = test, alpha = alpha)
      member[v, ] <- later & nodes %in% found
    }
  }
  member | t(member)
}

is_separated <- function(data, x, y, candidates, test, alpha) {
  for (size in 0:length(candidates)) {
    for (places in combn(length(candidates), size, simplify = FALSE)) {
      columns <- data[c(x, y, candidates[places])]
      nodes <- names(columns)
      result <- if (size == 0) bnlearn::ci.test(nodes[1], nodes[2], data = columns, test = test)
                else bnlearn::ci.test(nodes[1], nodes[2], nodes[-(1:2)], data = columns, test = test)
      if (result$p.value > alpha) return(TRUE)
    }
  }
  FALSE
}

neighbours_within_blankets <- function(data, blanket, test, alpha) {
  edge <- blanket
  for (x in seq_along(data)) {
    candidates <- which(edge[x, ])
    if (length(candidates) == 1) next
    for (y in candidates[candidates > x]) {
      of_x <- setdiff(which(blanket[x, ]), y)
      of_y <- setdiff(which(blanket[y, ]), x)
      smaller <- if (length(of_x) < length(of_y)) of_x else of_y
      edge[x, y] <- edge[y, x] <- !is_separated(data, x, y, smaller, test, alpha)
    }
  }
  edge
}

# The default test is bnlearn's for the type of data: mutual information for categories.
with_backtracking <- function(data, method, ..., test = NULL, alpha = 0.05) {
  if (...length()) stop("backtracking takes only test and alpha", call. = FALSE)
  edge <- if (method %in% c("gs", "fast.iamb")) {
    blanket <- sets_with_backtracking(data, bnlearn::learn.mb, method, test, alpha)
    neighbours_within_blankets(data, blanket, test, alpha)
  } else {
    sets_with_backtracking(data, bnlearn::learn.nbr, method, test, alpha)
  }
  as.integer(which(edge, arr.ind = TRUE)) - 1L
}

# The arguments are numbers, text and lists of them, none of which R evaluates.
learn <- function(data, method, arguments, skeleton = NULL) strictly({
  if (!is.null(skeleton)) {
    barred <- !diag(length(data))
    barred[matrix(skeleton + 1L, ncol = 2)] <- FALSE
    if (any(barred)) arguments$blacklist <- matrix(names(data)[which(barred, arr.ind = TRUE)], ncol = 2)
  }
  as_numbers(do.call(getExportedValue("bnlearn", method), c(list(quote(data)), arguments))$arcs, data)
})

restrict <- function(data, method, backtracking, arguments) {
  if (backtracking) return(strictly(do.call(with_backtracking, c(list(quote(data), method), arguments))))
  learn(data, method, c(arguments, undirected = TRUE))
}

# An error comes back as its message. R's own would be printed, and would start with the source of the call.
attempt <- function(f, ...) tryCatch(f(...), error = conditionMessage)

environment()
