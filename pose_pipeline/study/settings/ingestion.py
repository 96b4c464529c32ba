"""When the daemon looks for work."""

from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator, model_validator

from pose_pipeline.study.settings.section import Section


class IngestionSettings(Section):
    schedule: str | None = Field(
        None, description="A cron line, such as `0 2 * * *`. Absent: a sensor ingests recordings as they arrive."
    )
    timezone: str | None = Field(None, description="The schedule's time zone, such as `Europe/Paris`. Absent: UTC.")
    settle_s: float = Field(10, ge=0, description="A file counts as still being copied until it has rested this long.")

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str) -> str:

        try:
            CronSim(f"0 {schedule}", datetime.now())  # With the seconds given, only five more fields will do.
        except CronSimError as error:
            raise ValueError(f"not a cron line of minute, hour, day, month and weekday ({error})") from error
        return schedule

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, timezone: str) -> str:
        try:
            ZoneInfo(timezone)
        except (ZoneInfoNotFoundError, OSError) as error:
            raise ValueError("not a time zone name such as `Europe/Paris`") from error
        return timezone

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.timezone and not self.schedule:
            raise ValueError("`timezone` has no effect without a `schedule`")
        return self
