"""What an operation is charged, whatever became of it. None means that it was certainly free."""

from dataclasses import dataclass, field, replace

from runs.agent.conversation import BYTES_PER_TOKEN
from runs.providers.contract import Receipt
from runs.providers.pricing import Prices, Rates, Usage
from runs.tools.contract import Tool, ToolResult


@dataclass(frozen=True)
class Bill:
    amount: int
    estimated: bool = False
    usage: Usage = field(default_factory=Usage)
    rates: Rates | None = None


def model_bill(
    receipt: Receipt, prices: Prices, *, refused: bool, hold: int, input_estimate: int, strict: bool
) -> Bill | None:
    usage = receipt.usage or Usage()
    if receipt.cost is not None or receipt.usage_is_final:
        rates = prices.rates(usage.input)
        return Bill(rates.cost(usage) if receipt.cost is None else receipt.cost, False, usage, rates)
    if not receipt.started:
        return None if refused else Bill(hold, estimated=True)
    usage = replace(
        usage,
        input=usage.input or input_estimate,
        output=max(usage.output, -(-receipt.output_bytes // BYTES_PER_TOKEN)),
    )
    rates = prices.rates(usage.input)
    return Bill(hold if strict else min(hold, rates.cost(usage)), True, usage, rates)


def tool_bill(tool: Tool, result: ToolResult) -> Bill | None:
    if result.cost is not None:
        return Bill(result.cost) if result.cost else None
    if result.outcome_unknown and not tool.free:
        return Bill(tool.ceiling or 0, estimated=True)
    if tool.price:
        return Bill(tool.price)
    if result.cost_error and tool.ceiling:
        return Bill(tool.ceiling, estimated=True)
    return None
