"""How far past a cap subagents carry the bill, with us and with Pydantic AI's Agent."""

from decimal import Decimal

from runs.credits import CREDITS_PER_USD, to_credits
from tests.benchmarks.figures import table
from tests.benchmarks.product import product
from tests.scripted import Call, ScriptedProvider, Turn, Usage
from tests.scripted.server import PRICES

USAGE = Usage(1000, 4000)
CALL = to_credits(PRICES.base.cost(USAGE))
CAP = CALL * Decimal("2.5")
CAPTION = """The provider's bill, in calls, under a cap of 2.5. The first call starts the subagents, which
never stop. A call takes half a second, and is billed whole once the provider has accepted it. The peer
passes its usage and its `cost_limit` on to its subagents."""


def script(request):
    if request.task.isdigit():
        calls = [Call("delegate", {"task": f"Part {part}"}) for part in range(int(request.task))]
    else:
        calls = [Call("search_files", {"query": f"topic {request.number}"})]
    return Turn(calls=calls, usage=USAGE, seconds=0.5)


def run(options):
    with ScriptedProvider(script) as provider, product() as site:
        site.add_model(provider.fields("anthropic"))

        def calls_billed():
            worth = to_credits(provider.billed()) / CALL
            provider.bill.clear()
            return f"{worth:.2f}"

        def ours(subagents, strict):
            order = {"task": str(subagents), "model": "scripted", "budget": str(CAP), "max_steps": 50}
            ended = site.finish(order | {"strict": strict})
            assert ended["stop_reason"] == "budget", ended
            assert Decimal(ended["spent"]) == to_credits(provider.billed()), "The ledger is not the bill."
            return calls_billed()

        def theirs(subagents):
            from tests.benchmarks.peers.pydantic_agent import fan_out

            fan_out(provider.fields("anthropic"), str(subagents), CAP / CREDITS_PER_USD)
            return calls_billed()

        rows = [
            {"Subagents": size, "Ours": ours(size, False), "Ours, strict": ours(size, True)}
            | ({} if options.alone else {"Pydantic AI": theirs(size)})
            for size in options.size or (1, 8, 32)
        ]
    table(CAPTION, rows)
