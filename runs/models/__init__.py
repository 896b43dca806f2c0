"""The tables and their constraints."""

from runs.models.accounts import ApiKey, IdempotentCall, LoginLink, SignInAttempt, User
from runs.models.history import Agent, Call, Remark, Step
from runs.models.money import Charge, Hold, LimitChange
from runs.models.run import Heartbeat, Run, Status, StopReason
from runs.models.services import ModelConfig, SearchConfig
from runs.models.totals import Total
from runs.models.uploads import Attachment, Upload

__all__ = [
    "Agent",
    "ApiKey",
    "Attachment",
    "Call",
    "Charge",
    "Heartbeat",
    "Hold",
    "IdempotentCall",
    "LimitChange",
    "LoginLink",
    "ModelConfig",
    "Remark",
    "Run",
    "SearchConfig",
    "SignInAttempt",
    "Status",
    "Step",
    "StopReason",
    "Total",
    "Upload",
    "User",
]
