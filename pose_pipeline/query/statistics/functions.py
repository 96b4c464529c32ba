"""Giving a connection the Python functions behind the macros `choose_designs` and `test_design`.

Their SQL files declare what they return, and otherwise only tell a client without Python where to turn.
"""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pose_pipeline.study.study import Study

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Rows = list[dict[str, Any]]
MACROS = {
    "choose_designs": "STRUCT(clip TEXT, track TEXT, animal TEXT, named BOOLEAN, factor TEXT, level TEXT)[]",
    "test_design": "STRUCT(factors TEXT[], animals TEXT[], levels TEXT[][], figures DOUBLE[])",
}
"""The type of each macro's argument."""


def add_function(connection: "DuckDBPyConnection", study: Study, macro: str) -> None:
    """Make one of `MACROS` call Python. SciPy is not imported until a query reads its result."""
    columns = list(study.metadata.sheet.columns) if study.metadata.sheet else []
    asked = study.settings.study.analysis.factors

    def choose_designs(groups: Rows | None) -> Rows:
        from pose_pipeline.query.statistics.designs import designs_for, tracks_of

        return [asdict(design) for design in designs_for(tracks_of(groups or []), columns, asked)]

    def test_design(given: dict[str, Any]) -> Rows:
        from pose_pipeline.query.statistics.comparison import compare
        from pose_pipeline.query.statistics.observations import Observations

        return [asdict(effect) for effect in compare(Observations.of(**given))]

    function: Callable[[Any], Rows] = choose_designs if macro == "choose_designs" else test_design
    (returned,) = connection.sql(f"SELECT {macro}(NULL)").types
    connection.create_function(f"_{macro}", function, [MACROS[macro]], returned, null_handling="special")  # type: ignore
    connection.execute(f"CREATE OR REPLACE MACRO {macro}(given) AS _{macro}(given)")
