"""Penalised logistic and multinomial regression along a path of lambdas.

The objective is that of Friedman, Hastie and Tibshirani (2010): the weighted mean negative log
likelihood plus `lambda * factor * (alpha * |b| + (1 - alpha) * b**2 / 2)` for each coefficient.

`path` is the way in. It sets up a `problem`, and `walk` goes down the lambdas. At each, `newton`
takes steps on the nonzero coefficients, using an `inverse` of their `hessian`. Convergence is
judged on the gradients from `loss`, so an approximate Hessian changes only the number of steps.

Coefficients are held in one flat vector, at the index `column * width + class`. The width is one
for two classes, and otherwise the number of classes.
"""
