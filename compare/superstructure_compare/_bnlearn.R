# bnlearn's learners on columns V1, V2, ... Arcs go back as column numbers: all tails, then all heads.

ALPHA <- 0.05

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
sets_with_backtracking <- function(data, learn, method) {
  nodes <- names(data)
  member <- matrix(FALSE, length(nodes), length(nodes))
  for (v in seq_along(nodes)) {
    settled <- nodes[member[, v]]
    later <- seq_along(nodes) > v
    if (any(later)) {
      found <- learn(data[member[, v] | seq_along(nodes) >= v], nodes[v], method = method,
                     whitelist = if (length(settled)) settled, test = "mi", alpha = ALPHA)
      member[v, ] <- later & nodes %in% found
    }
  }
  member | t(member)
}

is_separated <- function(data, x, y, candidates) {
  for (size in 0:length(candidates)) {
    for (places in combn(length(candidates), size, simplify = FALSE)) {
      columns <- data[c(x, y, candidates[places])]
      nodes <- names(columns)
      result <- if (size == 0) bnlearn::ci.test(nodes[1], nodes[2], data = columns, test = "mi")
                else bnlearn::ci.test(nodes[1], nodes[2], nodes[-(1:2)], data = columns, test = "mi")
      if (result$p.value > ALPHA) return(TRUE)
    }
  }
  FALSE
}

neighbours_within_blankets <- function(data, blanket) {
  edge <- blanket
  for (x in seq_along(data)) {
    candidates <- which(edge[x, ])
    if (length(candidates) == 1) next
    for (y in candidates[candidates > x]) {
      of_x <- setdiff(which(blanket[x, ]), y)
      of_y <- setdiff(which(blanket[y, ]), x)
      edge[x, y] <- edge[y, x] <- !is_separated(data, x, y, if (length(of_x) < length(of_y)) of_x else of_y)
    }
  }
  edge
}

restrict <- function(data, method, backtracking) suppressWarnings({
  if (!backtracking) {
    learn <- getExportedValue("bnlearn", method)
    return(as_numbers(learn(data, test = "mi", alpha = ALPHA, undirected = TRUE)$arcs, data))
  }
  edge <- if (method %in% c("gs", "fast.iamb")) {
    neighbours_within_blankets(data, sets_with_backtracking(data, bnlearn::learn.mb, method))
  } else {
    sets_with_backtracking(data, bnlearn::learn.nbr, method)
  }
  as.integer(which(edge, arr.ind = TRUE)) - 1L
})

pc_stable <- function(data) as_numbers(suppressWarnings(bnlearn::pc.stable(data, alpha = ALPHA))$arcs, data)

maximize <- function(data, method, score, skeleton = NULL) suppressWarnings({
  options <- if (score == "bdeu") list(score = "bde", iss = 10) else list(score = "bic")
  if (!all(vapply(data, is.factor, TRUE))) options <- list()  # BIC for the data's type
  if (!is.null(skeleton)) {
    barred <- !diag(length(data))
    barred[matrix(skeleton + 1L, ncol = 2)] <- FALSE
    if (any(barred)) options$blacklist <- matrix(names(data)[which(barred, arr.ind = TRUE)], ncol = 2)
  }
  if (method %in% c("mmhc", "h2pc", "structural.em")) options <- list(maximize.args = options)
  as_numbers(do.call(getExportedValue("bnlearn", method), c(list(quote(data)), options))$arcs, data)
})

environment()
