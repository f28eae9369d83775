-- What the first addition puts into a ledger of format 1. Every release must read it, so never edit it.
create table slipway_additions (version integer primary key);
insert into slipway_additions values (1);
create table slipway_blocks (image text primary key, block text not null);
insert into slipway_blocks values ('#c3aacf6df5a62ce7a3cc30ece08c6b2460ee965580fd1cb44f893775e8c6c52a', '{"image":"ghcr.io/acme/checkout:1.4.2","reason":"INC-42","by":"ops","since":"2026-03-02T09:00:00.000Z"}');
create table slipway_events (id text primary key, at bigint not null, action text not null, app text not null, event text not null);
insert into slipway_events values ('e1', 1772442000000, 'rollback', 'argocd/checkout', '{"id":"e1","at":"2026-03-02T09:00:00.000Z","action":"rollback","by":"ci:shop (Zo\u00eb)","subject":"ci:shop","app":"argocd/checkout","rollout":"back","status":"deployed","images":["ghcr.io/acme/checkout:1.4.1"],"undoes":["good"]}');
create index slipway_events_by_time on slipway_events (at, id);
create index slipway_events_by_app on slipway_events (app, at, id);
