"""Handing a study's tables to a lab's own assets."""

from typing import Any

import dagster as dg
import pyarrow as pa
from duckdb import DuckDBPyRelation
from pydantic import PrivateAttr

from pose_pipeline.lake.views import identifier, literal
from pose_pipeline.orchestration.resource import PoseStudyResource
from pose_pipeline.query.connection import Opened, open_study
from pose_pipeline.study.study import Study


class PoseTableIOManager(dg.ConfigurableIOManager):
    """Loads a table as a DuckDB relation, or as a `pyarrow.Table` or `pandas.DataFrame` if the input is so annotated.

    An asset partitioned by clip gets that clip's rows, and any other asset gets every clip's.
    """

    study: dg.ResourceDependency[PoseStudyResource]
    _latest: tuple[object, Opened] | None = PrivateAttr(None)

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        raise dg.Failure("Only pose-pipeline writes a study's tables; give this asset another IO manager.")

    def load_input(self, context: dg.InputContext) -> Any:
        table, keys = context.asset_key.path[-1], sorted(context.asset_partition_keys)
        study = Study(self.study.folder)
        keys = [key for key in keys if key in study.paths]
        # The inputs of one step share a connection, so that they come from one moment and can be joined.
        step = context.op_def.name if context.has_input_name else object(), keys
        if not self._latest or self._latest[0] != step:
            self._latest = step, open_study(study, keys=keys)
        opened = self._latest[1]
        for plan in opened.doubtful:
            if table not in plan.tables or plan.tables[table].is_current:
                continue
            stamp = study.stamps.of(table, plan.key)
            if len(keys) == 1 and context.has_partition_key and not (stamp and stamp.fingerprint):
                raise dg.Failure(f"{plan.path} has no {table} yet ({plan.reason})")
            context.log.warning(f"The {table} of {plan.path} are missing or out of date ({plan.reason})")
        rows = opened.connection.sql(f"FROM {identifier(table)} WHERE clip IN {literal(keys)}")
        return _as_annotated(rows, context.dagster_type.typing_type)


def _as_annotated(rows: DuckDBPyRelation, annotation: Any) -> Any:
    if annotation in (Any, DuckDBPyRelation):
        return rows
    if annotation is pa.Table:
        return rows.to_arrow_table()
    if annotation.__module__.startswith("pandas") and annotation.__name__ == "DataFrame":
        return rows.df()
    raise dg.Failure(f"A table loads as a DuckDBPyRelation, a pyarrow.Table or a pandas.DataFrame, not as {annotation}")
