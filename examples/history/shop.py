"""A small invented shop, as files and a SQLite database, and the two tools that work on it."""

import os
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple

REGIONS = ("north", "south", "east", "west", "central")
PRODUCTS = ("lamp", "desk", "chair", "shelf", "rug")
SERVICES = ("billing", "search", "cart", "mail", "stock")
CUSTOMERS = tuple(f"shop{number:02}" for number in range(1, 11))


class Order(NamedTuple):
    id: int
    customer: str
    region: str
    product: str
    quantity: int
    price: int
    status: str


class LogLine(NamedTuple):
    time: str
    level: str
    service: str
    milliseconds: int


@dataclass(frozen=True)
class Shop:
    orders: list[Order]
    old_orders: list[Order]
    log: list[LogLine]
    old_log: list[LogLine]
    stock: dict[str, int]

    @classmethod
    def invent(cls, rng: Random) -> "Shop":
        stock = {product: rng.randint(5, 90) for product in PRODUCTS}
        return cls(_orders(rng, 500), _orders(rng, 100), _log(rng), _log(rng), stock)

    def build(self, folder: Path) -> None:
        for name, text in self._files().items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        columns = "id INT, customer, region, product, quantity INT, price INT, status"
        with closing(sqlite3.connect(folder / "shop.db")) as database, database:
            for table, rows in (("orders", self.orders), ("orders_old", self.old_orders)):
                database.execute(f"CREATE TABLE {table} ({columns})")
                database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
            database.execute("CREATE TABLE products (name, stock INT, reserved INT)")
            database.executemany("INSERT INTO products VALUES (?, ?, 0)", self.stock.items())

    def _files(self) -> dict[str, str]:
        files = {
            "orders.csv": _lines([Order._fields, *self.orders], ","),
            "orders_old.csv": _lines([Order._fields, *self.old_orders], ","),
            "app.log": _lines(self.log, " "),
            "app_old.log": _lines(self.old_log, " "),
        }
        for service in SERVICES:
            files[f"conf/{service}.ini"] = "timeout=30\nidle_timeout=30\nretries=2\nworkers=2\n"
            for suffix in ("1.tmp", "2.tmp", "1.csv"):
                files[f"uploads/{service}_{suffix}"] = f"{service}\n"
        return files


def run_tool(folder: Path, tool: str, command: str) -> str:
    """What the agent sees after the command has really run in `folder`."""
    return _run_sql(folder, command) if tool == "sql" else _run_bash(folder, command)


def _run_bash(folder: Path, command: str) -> str:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env={"PATH": os.environ["PATH"], "LC_ALL": "C"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=30,
    )
    output = (done.stderr + done.stdout).strip()
    return f"Error (exit {done.returncode}): {output}".strip() if done.returncode else output


def _run_sql(folder: Path, query: str) -> str:
    with closing(sqlite3.connect(folder / "shop.db", isolation_level=None)) as database:
        database.execute("PRAGMA synchronous = OFF")
        try:
            cursor = database.execute(query)
        except sqlite3.Error as error:
            return f"Error: {error}"
        if cursor.description:
            return _lines(cursor.fetchall(), "|").strip()
        return f"{cursor.rowcount} rows changed" if cursor.rowcount >= 0 else "OK"


def _lines(rows: list, separator: str) -> str:
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def _orders(rng: Random, first_id: int) -> list[Order]:
    return [
        Order(
            first_id + index,
            rng.choice(CUSTOMERS),
            REGIONS[index % 5],
            PRODUCTS[index // 5 % 5],
            rng.randint(1, 9),
            rng.randint(12, 240),
            ("paid", "paid", "open", "refunded")[index // 25],
        )
        for index in range(100)
    ]


def _log(rng: Random) -> list[LogLine]:
    return [
        LogLine(
            f"{8 + index // 20:02}:{index % 20 * 3:02}",
            rng.choice(("INFO", "INFO", "WARN", "SLOW")),
            rng.choice(SERVICES),
            rng.randint(5, 2000),
        )
        for index in range(200)
    ]
