-- needs_python(): the error that `group_tests` gives in a client without Python, such as R or DuckDB's shell.
CREATE MACRO needs_python() AS error(
    'group_tests is computed in Python. Save it with  pose-pipeline sql --format csv "FROM group_tests" > tests.csv'
    || '  or test the rows of animal_values here.'
)
