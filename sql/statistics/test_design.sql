-- test_design(observations): the tests of one metric in one design, for `group_tests`. Python computes it.
CREATE MACRO test_design(observations) AS needs_python()::STRUCT(
    effect VARCHAR, animals INTEGER, test VARCHAR, statistic DOUBLE, df DOUBLE, df_error DOUBLE, p DOUBLE,
    effect_size DOUBLE, effect_measure VARCHAR, note VARCHAR
)[]
