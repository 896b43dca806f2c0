"""Compares what the API reports after a storm with what the provider and the tool server really did."""

from collections import Counter
from decimal import Decimal
from statistics import median

from runs.lifecycle.leasing import LEASE
from tests.chaos.storm import FIRST_INPUT, TOOL_COST
from tests.tools.mcp_server import logged_calls


def judge(storm):
    """The figures by name, and the broken promises."""
    site, totals, endings = storm.site, Counter(), Counter()
    purchases = Counter(call["arguments"]["text"] for call in logged_calls(storm.shop_log))
    faults = [f"The tool call {text} ran {times} times." for text, times in purchases.items() if times > 1]
    faults += storm.provider.rejected
    if len(site.items("/runs")) != len(storm.runs):
        faults.append("A launch that was sent again made a second run.")

    for job, run_id in storm.runs.items():
        run = site.get_run(run_id)
        endings[" ".join(filter(None, [run["status"], run["stop_reason"]]))] += 1
        calls = {call.request.number: call for call in storm.provider.bill if _job(call.request.task) == job}
        charges = site.items(f"/runs/{run_id}/charges")
        estimates = [row for row in charges if row["estimated"] and not row["correction"]]
        bought = sum(times for text, times in purchases.items() if _job(text) == job)
        sums = {
            "billed": sum(map(_credits, calls.values())) + bought * TOOL_COST,
            "charged": _sum(charges, "credits"),
            "measured": _sum(charges, "credits") - _sum(estimates, "credits"),
            "holds": _sum(estimates, "hold"),
            "estimates": len(estimates),
        }
        totals.update(sums)
        promises = {
            "it failed": run["status"] != "failed",
            "a hold stayed open": run["held"] == "0",
            "its total is not the sum of its charges": Decimal(run["spent"]) == sums["charged"],
            "it was billed more than it accounts for": sums["billed"] <= sums["measured"] + sums["holds"],
            "a measured charge differs from the bill": _measured_exactly(charges, calls),
            "a finished call was repeated": _none_repeated(site.items(f"/runs/{run_id}/steps"), calls),
            "it is strict, and passed its budget": not run["strict"] or run["overshoot"] == "0",
        }
        faults += [
            f"Run {run_id}: {fault}. {run['error'] or ''}" for fault, kept in promises.items() if not kept
        ]

    claims, waits = _recoveries(storm)
    return {
        "Database": "PostgreSQL" if site.env.get("DATABASE_URL") else "SQLite",
        "Blows": _listed(storm.blows),
        "Runs": _listed(endings),
        "Model calls, tool calls": f"{len(storm.provider.bill)}, {purchases.total()}",
        "Take-overs, estimated charges": f"{len(storm.takeovers)}, {totals['estimates']}",
        "Billed, in credits": totals["billed"],
        "Measured, plus the holds of estimates": f"{totals['measured']} + {totals['holds']}",
        "From a worker's death to its run being claimed": spread(claims),
        "From a worker's death to its run going on": spread(waits),
    }, faults


def spread(seconds):
    if not seconds:
        return "it never happened"
    return f"median {median(seconds):.2f} s, longest {max(seconds):.2f} s, of {len(seconds)}"


def _measured_exactly(charges, calls):
    measured = [row for row in charges if not (row["estimated"] or row["corrects"])]
    tools = {Decimal(row["credits"]) for row in measured if row["kind"] == "tool"}
    models = [
        (row["input_tokens"] - FIRST_INPUT, row["credits"]) for row in measured if row["kind"] == "model"
    ]
    return (
        tools <= {TOOL_COST}
        and len(dict(models)) == len(models)
        and all(Decimal(credits) == _credits(calls[number]) for number, credits in models)
    )


def _none_repeated(steps, calls):
    """The reply that was kept for a step is the last that the provider was asked for."""
    last_asked = {(call.request.task, call.request.step): number for number, call in sorted(calls.items())}
    kept = [int(step["text"].split()[1]) for step in steps if step["finished"] and not step["cut_short"]]
    return set(kept) <= set(last_asked.values())


def _recoveries(storm):
    """Other workers are up all along, so each wait counts from the kill."""
    jobs, claims, waits = {run_id: job for job, run_id in storm.runs.items()}, [], []
    for run_id, lease_end, last_seen in storm.takeovers:
        renewed = lease_end - LEASE.total_seconds()
        died = min((death for death in storm.deaths if renewed <= death < lease_end), default=renewed)
        claims.append(last_seen - died)
        signs = [*storm.activity[jobs[run_id]], storm.ended[run_id]]
        went_on = min(sign for sign in signs if sign > last_seen)
        # If the next worker was killed before it got that far, the wait is counted from its death.
        if not any(other == run_id and last_seen < seen < went_on for other, _, seen in storm.takeovers):
            waits.append(went_on - died)
    return claims, waits


def _job(text):
    return text.split()[0]


def _credits(call):
    return Decimal(call.usage.output) / 100


def _sum(rows, field):
    return sum(Decimal(row[field]) for row in rows)


def _listed(counts):
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
