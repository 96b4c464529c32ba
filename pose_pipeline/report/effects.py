"""The rows of `group_tests`, sorted to the figures that they belong under."""

from typing import Any

from duckdb import DuckDBPyConnection

_NOT_A_FACTOR = "not tested: it makes no groups to test here, or analysis.factors in pose.yaml leaves it out"


class Effects:
    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._rows = connection.sql("FROM group_tests").to_arrow_table().to_pylist()

    def of(self, factor: str, zone: str | None, metric: str) -> list[dict[str, Any]]:
        """The factor's own effect on the metric, and then its interactions."""
        return [row for row in self._involving(factor) if (row["zone"], row["metric"]) == (zone, metric)]

    def why_untested(self, factor: str) -> str | None:
        """Why no metric has a test of this factor; None if any has."""
        if self._involving(factor):
            return None
        return next((row["note"] for row in self._rows if row["metric"] is None and row["note"]), _NOT_A_FACTOR)

    def _involving(self, factor: str) -> list[dict[str, Any]]:
        return [row for row in self._rows if row["effect"] and factor in row["effect"].split(" * ")]
