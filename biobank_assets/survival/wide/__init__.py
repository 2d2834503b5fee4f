"""The shrinkage of `survival.shrinkage`, for arms with hundreds or thousands of columns.

No disease has a matrix of columns by columns. A Cox model's information is close to its events
times the columns' covariance, which is diagonal along principal axes that all diseases share.
That approximation only tunes the prior and proposes steps: every gradient is exact.
"""
