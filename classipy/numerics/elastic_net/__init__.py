"""Penalised logistic and multinomial regression along a path of lambdas.

The objective is that of Friedman, Hastie and Tibshirani (2010): the weighted mean negative log
likelihood plus `lambda * factor * (alpha * |b| + (1 - alpha) * b**2 / 2)` for each coefficient.

`path` is the way in. It walks down the lambdas (`walk`), and at each `newton` takes steps on the
nonzero coefficients, with a Hessian that `curvature` keeps for as long as it pays. Convergence
is judged on gradients that `loss` keeps within the tolerance, so no shortcut in the Hessian can
change an answer.
"""
