"""The tests behind the view `group_tests`. NumPy and SciPy do the arithmetic, and SQL gathers the observations."""
