"""How values are written in the API. What is read is exact or refused: nothing is guessed or ignored."""

import json
import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from django.http import HttpRequest
from ninja.parser import Parser
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
)

from runs.credits import to_text
from runs.text import storable

LARGEST_WHOLE = 2**62

_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)")
_DECIMAL_STRING = WithJsonSchema({"type": "string", "format": "decimal", "examples": ["12.5"]})


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return json.loads(request.body, parse_float=Decimal, parse_constant=Decimal)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def given(self) -> dict[str, Any]:
        """The fields that were sent. A null is the same as leaving one out."""
        return self.model_dump(exclude_none=True)


def _as_decimal(value: object) -> Decimal | None:
    if isinstance(value, str) and len(value) < 100 and _NUMBER.fullmatch(value.strip()):
        return Decimal(value)
    if type(value) is int or (isinstance(value, Decimal) and value.is_finite()):
        return Decimal(value)
    return None


def _number(value: object) -> Decimal:
    if (number := _as_decimal(value)) is None:
        raise ValueError('Send a decimal string with a point and no separators, such as "1234.5".')
    return number


def _whole(value: object) -> int:
    number = _as_decimal(value)
    # "1.000" may mean one or a thousand.
    if number is None or number != number.to_integral() or (isinstance(value, str) and "." in value):
        raise ValueError("Send a whole number, such as 20.")
    if number.copy_abs() > LARGEST_WHOLE:
        raise ValueError("This number is too large.")
    return int(number)


def _day(value: object) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError("Send a date as year, month and day, such as 2026-01-31.") from None


Number = Annotated[Decimal, BeforeValidator(_number), _DECIMAL_STRING]
Whole = Annotated[int, BeforeValidator(_whole)]
Day = Annotated[date, PlainValidator(_day), WithJsonSchema({"type": "string", "format": "date"})]
Text = Annotated[str, AfterValidator(storable)]

# Micro-credits inside, and a decimal string of credits on the wire.
Credits = Annotated[int, PlainSerializer(to_text), _DECIMAL_STRING]
Rate = Annotated[Decimal, PlainSerializer(lambda rate: f"{rate.normalize():f}"), _DECIMAL_STRING]
