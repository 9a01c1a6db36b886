"""The evaluation of classifiers: shared splits, tuning, scores with confidence intervals, and the leak audit."""
