# Writes from_bms.json: R's BMS, enumerating every model of an orthogonal design.
# On such a design, Zellner's prior with g = 1 / ridge is the ridge prior.
library(BMS)
set.seed(1)
X <- qr.Q(qr(scale(matrix(rnorm(24 * 9), 24), scale = FALSE)))
y <- drop(X %*% c(5, -3, 2, 1, 0, 0, 0, 0, 0) + rnorm(24))
found <- bms(cbind(y, X), mcmc = "enumerate", g = 12, mprior = "random", mprior.size = 3,
             user.int = FALSE)
estimates <- coef(found, order.by.pip = FALSE)
numbers <- function(x) paste0("[", paste(format(x, digits = 17), collapse = ","), "]")
writeLines(paste0(
  '{"X": ', numbers(c(t(X))), ',\n"y": ', numbers(y), ',\n"inclusion": ', numbers(estimates[, 1]),
  ',\n"slopes": ', numbers(estimates[, 2]), "}"
), "from_bms.json")
