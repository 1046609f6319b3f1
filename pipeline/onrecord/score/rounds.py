"""These names have moved. This module goes once nothing imports it."""

from onrecord.score.stage import Attempt, Call, Delivery, Round  # noqa: F401
from onrecord.score.status import goes_on, judge_last_round  # noqa: F401
