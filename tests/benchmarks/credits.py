"""What the same research job is billed, with us and with Pydantic AI's Agent."""

from decimal import Decimal

from runs.credits import to_credits
from tests.benchmarks.figures import table, verdict
from tests.benchmarks.job import Job, script
from tests.benchmarks.product import product
from tests.scripted import ScriptedProvider

CAPTION = """Credits on the provider's own bill, at Claude Sonnet's base rates and by Anthropic's cache rules.
This measures billing, not answer quality. All get the same task, instructions, file tools and results,
and a window that the job fits in. Our three extra tools and our notes count against us. The model does
not think, call `report` or read a hidden result again, and the cache never expires. "Tight" has a step
limit equal to the job, and "loose" one of 10,000. The ratios are for the dearer of the two.
Target, from 40 steps up: at most 0.5 of the peer's defaults, and 1.0 of it with caching on."""


def run(options):
    with ScriptedProvider(script, record=False) as provider, product() as site:
        site.add_model(provider.fields("anthropic"))

        def billed(runner, job, **settings):
            provider.bill.clear()
            provider.clock_skip += 3600  # No run inherits a warm cache.
            runner(job, **settings)
            assert len(provider.bill) == job.steps
            return to_credits(provider.billed())

        def ours(job, **limits):
            ended = site.finish(site.order(job, **limits))
            assert ended["status"] == "completed", ended
            assert Decimal(ended["spent"]) == to_credits(provider.billed()), "The ledger is not the bill."

        def theirs(job, **settings):
            from tests.benchmarks.peers.pydantic_agent import research

            assert research(provider.fields("anthropic"), job, settings) == job.whole_answer

        rows = []
        for job in (Job(steps, size) for steps in options.size or (10, 40, 150) for size in (1000, 8000)):
            tight, loose = billed(ours, job, max_steps=job.steps), billed(ours, job)
            row = {"Steps": job.steps, "Result bytes": job.result_bytes}
            row |= {"Ours, tight": f"{tight:.1f}", "Ours, loose": f"{loose:.1f}"}
            if not options.alone:
                plain, cached, worst = billed(theirs, job), billed(theirs, job, cache=True), max(tight, loose)
                row |= {
                    "Peer, defaults": f"{plain:.1f}",
                    "Peer, caching": f"{cached:.1f}",
                    "Of defaults": f"{worst / plain:.2f}",
                    "Of caching": f"{worst / cached:.2f}",
                    "Target": verdict(worst <= min(plain / 2, cached)) if job.steps >= 40 else "",
                }
            rows.append(row)
    table(CAPTION, rows)
    print("\nIn each of our runs, the ledger equalled the bill to the micro-credit.")
