"""The asset graph.

Dagster calls a partition stale only if a direct dependency has a new data version. So beside the tables that it is
made from, each table depends on an observed source, `<table>_inputs`, whose data version is the fingerprint that the
table should have now. Dagster's staleness is then the plan's, whatever changed.
"""

import warnings
from functools import cache

import dagster as dg

from pose_pipeline.lake.table import CLIP, Table
from pose_pipeline.orchestration.names import RECORDING, Names
from pose_pipeline.tables.stages import STAGES
from pose_pipeline.tables.tracking.checks import CHECKS

CHECKED, CHECKS_TABLE = "poses", "checks"


def parents(table: str) -> list[str]:
    """The tables that it reads, less those that it also reaches through another, which would tangle the drawing."""
    inputs = STAGES[table].inputs
    farther = set().union(*map(_ancestors, inputs))
    return [name for name in inputs if name not in farther]


@cache
def _ancestors(table: str) -> set[str]:
    return set(STAGES[table].inputs).union(*map(_ancestors, STAGES[table].inputs))


def dependencies(names: Names, table: str) -> list[dg.AssetKey]:
    return [*map(names.asset, parents(table) or [RECORDING]), names.inputs(table)]


def source_specs(names: Names) -> list[dg.AssetSpec]:
    described = {names.asset(RECORDING): "A video under `recordings/`, or the pose files of a clip that has none."}
    for table in STAGES:
        described[names.inputs(table)] = (
            f"All that `{table}` is made from: settings, files and earlier tables. Each observation says what changed."
        )
    return [
        dg.AssetSpec(key, description=text, group_name=names("inputs"), partitions_def=names.partitions, skippable=True)
        for key, text in described.items()
    ]


def table_specs(names: Names) -> list[dg.AssetSpec]:
    return [
        dg.AssetSpec(
            names.asset(name),
            deps=dependencies(names, name),
            description=stage.table.description,
            code_version=str(stage.version),
            group_name=names("tables"),
            kinds={"parquet"},
            metadata={"dagster/column_schema": column_schema(stage.table)},
            partitions_def=names.partitions,
            skippable=True,
        ).with_io_manager_key(names.io_manager)
        for name, stage in STAGES.items()
    ]


def column_schema(table: Table) -> dg.TableSchema:
    return dg.TableSchema([dg.TableColumn(each.name, each.type, each.description) for each in (CLIP, *table.columns)])


def quality_checks(names: Names) -> list[dg.AssetCheckSpec]:
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):  # Checks by partition are in preview.
        return [
            dg.AssetCheckSpec(name, asset=names.asset(CHECKED), description=text, partitions_def=names.partitions)
            for name, text in CHECKS.items()
        ]
