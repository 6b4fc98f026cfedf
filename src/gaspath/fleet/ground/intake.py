"""Who is calling, and storing what they send, each thing once and in order."""

import secrets
import time
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy import bindparam

from gaspath.core.errors import GaspathError
from gaspath.fleet.ground.database import Database
from gaspath.fleet.ground.schema import batches, certificates, engines, events, flights, outboxes
from gaspath.fleet.ground.station import IN_USE, NEW, REPLACED
from gaspath.fleet.protocol import Event, Report, one_line
from gaspath.fleet.samples import Batch

KEPT_TRANSFERS = 200
# A flight is listed under the gravest status of any of its samples.
_GRAVITY = (None, "unfamiliar", "ok", "drift", "sensor_fault", "engine_shift")

# Built once: building a statement takes longer than SQLite takes to run it.
_CALLER = (
    sa.select(engines.c.id, engines.c.name, engines.c.published, certificates.c.state, certificates.c.expires)
    .join_from(certificates, engines)
    .where(certificates.c.serial == bindparam("serial"))
)
_OUTBOX = sa.select(outboxes).filter_by(engine=bindparam("engine"), name=bindparam("name"))
_LAST_FLIGHT = (
    sa.select(flights).filter_by(engine=bindparam("engine")).order_by(flights.c.number.desc()).limit(1)
)
_ADD_SAMPLES = (
    sa.update(engines).filter_by(id=bindparam("row")).values(samples=engines.c.samples + bindparam("added"))
)
_SET_OUTBOX, _SET_FLIGHT = (sa.update(table).filter_by(id=bindparam("row")) for table in (outboxes, flights))
_ADD_BATCH = sa.insert(batches)


class ForbiddenError(GaspathError):
    """The certificate is the authority's own, but no longer good."""


class ConflictError(GaspathError):
    """Other samples are stored under these numbers."""


class _StoredAlready(Exception):
    """Undoes the transaction of a batch that came twice."""


class Caller(NamedTuple):
    id: int
    name: str
    published: int


def identify(database: Database, serial: str) -> Caller:
    """The holder of this certificate. Ask at each request, since a connection outlives a revocation."""
    with database.read() as db:
        row = db.execute(_CALLER, {"serial": serial}).first()
    if row is None:
        raise ForbiddenError("The certificate is not in this station's store. Enroll the engine again.")
    if row.state not in (NEW, IN_USE) or row.expires < time.time():
        state = "expired" if row.state in (NEW, IN_USE) else row.state
        raise ForbiddenError(f"The certificate of {row.name} is {state}. Enroll the engine again.")
    if row.state == NEW:
        with database.write() as db:
            db.execute(sa.update(engines).filter_by(id=row.id).values(expires=row.expires))
            number = db.scalar(sa.select(certificates.c.id).filter_by(serial=serial))
            good = (
                sa.update(certificates)
                .filter_by(engine=row.id)
                .where(certificates.c.state.in_((NEW, IN_USE)))
            )
            db.execute(good.where(certificates.c.id < number).values(state=REPLACED))
            db.execute(good.filter_by(id=number).values(state=IN_USE))
    return Caller(row.id, row.name, row.published)


def store_batch(database: Database, engine: int, outbox: str, first: int, body: bytes, batch: Batch) -> bool:
    """Commit a batch. False if these very bytes were stored before."""
    now, latest = time.time(), _latest(batch)
    shown = {"drift": latest["drift"], "unit": batch.unit and one_line(batch.unit)} if latest else {}
    try:
        with database.write() as db:
            db.execute(_ADD_SAMPLES, {"row": engine, "added": len(batch), "last_contact": now, **shown})
            box = _claim(db, engine, outbox, first, body, batch)
            db.execute(_ADD_BATCH, {"outbox": box, "first": first, "samples": len(batch), "body": body})
            _extend_flight(db, engine, box, first, batch, {"received": now, "model": batch.model, **latest})
    except _StoredAlready:
        return False
    return True


def store_report(database: Database, engine: int, report: Report) -> None:
    row = sa.update(engines).filter_by(id=engine)
    values = {"backlog": report.backlog, "malformed": report.malformed, "flying": report.flying}
    values |= {"highest_on_board": report.highest}
    with database.write() as db:
        db.execute(
            row.values(
                last_contact=time.time(), on_board=report.model, staged_on_board=report.staged, **values
            )
        )
        if report.transfers:
            earlier = db.scalar(sa.select(engines.c.transfers).filter_by(id=engine)) or []
            db.execute(row.values(transfers=[*earlier, *report.transfers][-KEPT_TRANSFERS:]))
        for event in report.events:
            if not db.scalar(sa.select(events.c.id).filter_by(engine=engine, name=event.id)):
                _add_event(db, engine, event)


def note(db: sa.Connection, engine: int, kind: str, text: str, samples: int = 0) -> None:
    """Record an event that the ground itself saw."""
    _add_event(db, engine, Event(secrets.token_hex(8), time.time(), kind, one_line(text), samples=samples))


def _add_event(db: sa.Connection, engine: int, event: Event) -> None:
    fields = {name: getattr(event, name) for name in ("clock", "kind", "text", "flight", "time", "samples")}
    db.execute(sa.insert(events).values(engine=engine, name=event.id, **fields))
    if event.kind == "gap":
        db.execute(sa.update(engines).filter_by(id=engine).values(lost=engines.c.lost + event.samples))


def _claim(db: sa.Connection, engine: int, outbox: str, first: int, body: bytes, batch: Batch) -> int:
    """The outbox's id, with the batch's sample numbers taken."""
    end = first + len(batch)
    box = db.execute(_OUTBOX, {"engine": engine, "name": outbox}).first()
    if box is None:
        added = sa.insert(outboxes).values(engine=engine, name=outbox, next=end).returning(outboxes.c.id)
        return db.execute(added).scalar_one()
    if first < box.next:
        if db.scalar(sa.select(batches.c.body).filter_by(outbox=box.id, first=first)) == body:
            raise _StoredAlready
        raise ConflictError(f"Other samples are stored from number {first} of this outbox.")
    if (missing := first - batch.skipped - box.next) > 0:
        text = (
            f"{missing:,} samples that the agent has sent are not in this store, as after restoring a backup."
        )
        note(db, engine, "gap", text, missing)
    db.execute(_SET_OUTBOX, {"row": box.id, "next": end})
    return box.id


def _extend_flight(
    db: sa.Connection, engine: int, box: int, first: int, batch: Batch, values: dict[str, Any]
) -> None:
    last = db.execute(_LAST_FLIGHT, {"engine": engine}).first()
    same = last if last and (last.outbox, last.number_on_board) == (box, batch.flight) else None
    seen = {*batch.results.get("status", ()), same and same.status} - {""}
    values |= {"next": first + len(batch), "status": max(seen, key=_GRAVITY.index), "life_row": None}
    if same:
        db.execute(_SET_FLIGHT, {"row": same.id, "samples": same.samples + len(batch), **values})
        return
    # The agent's own numbers, unless a new outbox has started them again.
    number = max(batch.flight, last.number + 1 if last else 0)
    place = {
        "engine": engine,
        "outbox": box,
        "number": number,
        "number_on_board": batch.flight,
        "first": first,
    }
    db.execute(sa.insert(flights).values(samples=len(batch), **place, **values))


def _latest(batch: Batch) -> dict[str, Any]:
    rows = batch.corrected_rows
    if not len(rows):
        return {}
    numbers = {name: float(batch.results[name][rows[-1]]) for name in ("drift", "drift_low", "drift_high")}
    return {name: value if np.isfinite(value) else None for name, value in numbers.items()}
