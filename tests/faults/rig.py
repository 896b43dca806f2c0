"""A Site that calls the scripted provider, with a way to look into its database from outside."""

import sqlite3
from contextlib import closing, contextmanager
from decimal import Decimal

import psycopg

from iagenify.folder import DataFolder
from tests.lab import OUTPUT_CAP, PRICES
from tests.site import Site


class Rig(Site):
    def add_model(self, provider, format="openai-compatible"):
        """Named "scripted", at the lab's prices: each call holds 20 credits."""
        prices = {kind: str(rate) for kind, rate in PRICES.items()}
        fields = {"name": "scripted", "prices": prices, "max_output_tokens": OUTPUT_CAP}
        self.api.post("/models", json=fields | provider.fields(format)).raise_for_status()

    def launch(self, task, key=None, **fields):
        order = {"task": task, "model": "scripted", "budget": "1000", "max_steps": 20, **fields}
        answer = self.api.post("/runs", json=order, headers={"Idempotency-Key": key} if key else {})
        return answer.raise_for_status().json()["id"]

    def get_run(self, run_id):
        return self.api.get(f"/runs/{run_id}").raise_for_status().json()

    def items(self, path):
        page = self.api.get(path).raise_for_status().json()
        items = page["items"]
        while page["next"]:
            page = self.api.get(path, params={"after": page["next"]}).raise_for_status().json()
            items += page["items"]
        return items

    def charges(self, run_id):
        """Each as its credits, and whether it is an estimate."""
        return [(Decimal(row["credits"]), row["estimated"]) for row in self.items(f"/runs/{run_id}/charges")]

    def sql(self, statement):
        with self._connect() as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def holding_the_run(self, run_id):
        """No other process can be writing the run during this block."""
        with self._connect() as database:
            database.execute("BEGIN")
            database.execute(f"UPDATE runs_run SET version = version WHERE id = {run_id}")
            yield

    def expire_leases(self):
        """Spares a test the ten seconds that a dead worker's leases last."""
        self.sql("UPDATE runs_run SET lease_until = '2000-01-01 00:00:00' WHERE lease_until IS NOT NULL")

    def _connect(self):
        if url := self.env.get("DATABASE_URL"):
            return closing(psycopg.connect(url, autocommit=True))
        return closing(sqlite3.connect(DataFolder(self.data_dir).database, timeout=30, isolation_level=None))
