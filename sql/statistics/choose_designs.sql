-- choose_designs(groups): the sets of metadata columns that `group_tests` tests together. Python computes it.
CREATE MACRO choose_designs(groups) AS needs_python()::STRUCT(factors VARCHAR[], problem VARCHAR)[]
