-- What the third addition puts into a ledger that has the second. Every release must read it, so never edit it.
insert into slipway_additions values (3);
create table slipway_outbox (id text primary key, at bigint not null, event text not null);
insert into slipway_outbox values ('e2', 1772442000000, '{"id":"e2","at":"2026-03-02T09:00:00.000Z","action":"lock","app":"*-prod","by":"ops","reason":"month end"}');
create table slipway_probe (filler text not null);
