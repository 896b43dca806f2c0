"""An owner who launches, stops, continues and relaunches, and an admin who corrects estimates."""

import asyncio
from contextlib import suppress
from decimal import Decimal
from functools import partial

from runs import ledger, lifecycle
from runs.credits import MICRO, to_credits
from runs.models import Charge, Run
from runs.notices import BadValue, WrongState
from runs.orders import Continuation, Order, Relaunch
from tests.simulation.clock import off_the_loop

PATIENCE = 900  # Seconds.


class People:
    def __init__(self, world):
        self.world = world
        self.random = world.random
        self.witness = world.witness

    async def own_a_run(self):
        order = Order(
            task="Look into it.",
            model=self.random.choice(self.world.models),
            subagent_model=self.random.choice(["", *self.world.models]),
            budget=self._budget(),
            max_steps=self.random.randint(1, 5),
            tools=["subagents"],
            strict=self.random.random() < 0.4,
            notes=self.random.random() < 0.7,
        )
        run = self._do("launch", lambda: lifecycle.launch(self.world.owner, order))
        await self._see_out(run.pk)
        for _ in range(self.random.randint(0, 2)):
            await asyncio.sleep(self.random.choice([0, 0.1, 3]))
            with suppress(BadValue):
                run = self.random.choice([self._continue] * 5 + [self._relaunch])(run.pk)
                await self._see_out(run.pk)

    async def correct_estimates(self):
        while True:
            await asyncio.sleep(self.random.uniform(0, 12))
            if estimates := self.witness.estimates:
                charge_id, operation = self.random.choice(estimates)
                # The invoice's figure, or a slip of the finger.
                amount = self.random.choice([operation.billed] * 3 + [0, 9 * MICRO])
                operation.invoiced = amount
                self._do("correct", partial(self._correct, charge_id, amount))

    def _correct(self, charge_id, amount):
        ledger.correct(Charge.objects.get(pk=charge_id), amount, self.world.owner)

    async def _see_out(self, run_id):
        book = self.witness.books[run_id]
        for chance in (0.25, 0.3):
            if self.random.random() > chance:
                break
            await asyncio.sleep(self.random.choice([0.01, 1, 3, 12]) * self.random.random())
            now = self.random.random() < 0.5
            with suppress(WrongState):
                self._do("stop now" if now else "stop", partial(lifecycle.stop, run_id, now))
                book.stopped = True
        try:
            await asyncio.wait_for(book.ended.wait(), PATIENCE)
        except TimeoutError:
            self.witness.fail("A run never ended.")

    def _continue(self, run_id):
        run, book = self.witness.runs[run_id], self.witness.books[run_id]
        kind = self.random.choice(["raise", "raise", "request", "write-up"])
        change = Continuation(write_up=True, epoch=run.epoch)
        if kind != "write-up":
            change = Continuation(
                budget=self.random.choice([None, *[to_credits(book.spent) + self._budget()] * 4]),
                max_steps=self.random.choice([None, *[run.steps + self.random.randint(0, 3)] * 4]),
                request="Look at this too." if kind == "request" else "",
                epoch=run.epoch,
            )
        click = partial(lifecycle.continue_run, run_id, self.world.owner, change)
        continued = self._do(kind, click)
        book.reopen(last_step=run.steps + 1 if change.write_up else None)
        if self.random.random() < 0.2:
            with suppress(WrongState):
                self._do("second click", click)
                self.witness.fail("Continue took effect twice.")
        return continued

    def _relaunch(self, run_id):
        change = Relaunch(self._budget(), reuse_findings=self.random.random() < 0.5)
        return self._do("relaunch", lambda: lifecycle.relaunch(Run.objects.get(pk=run_id), change))

    def _budget(self):
        return Decimal(self.random.randint(1, self.random.choice([600, 2500, 5000]))) / 100

    def _do(self, name, action):
        with off_the_loop(), self.witness.commit(name):
            return action()
