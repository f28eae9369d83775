-- What the second addition puts into a ledger that has the first. Every release must read it, so never edit it.
insert into slipway_additions values (2);
create table slipway_releases (id text primary key, service text not null, status text not null, code text not null, started_at bigint not null, version integer not null, result text not null);
insert into slipway_releases values ('shipped', 'checkout', 'released', '', 1772442000000, 12, '{"id":"shipped","service":"checkout","pipeline":"standard","status":"released","images":["ghcr.io/acme/checkout:1.4.2"],"reason":null,"stages":[{"name":"dev","status":"passed","apps":["argocd/checkout-dev"],"rollouts":["shipped.dev.1a2b3c4d"],"approvals":[],"previousImages":["ghcr.io/acme/checkout:1.4.1"],"startedAt":"2026-03-02T09:00:01.000Z","finishedAt":"2026-03-02T09:00:09.000Z"},{"name":"prod","apps":["argocd/checkout"],"approvalsNeeded":1,"production":true,"status":"passed","rollouts":["shipped.prod.5e6f7a8b"],"approvals":[{"by":"Zo\u00eb","verified":true,"at":"2026-03-02T09:00:20.000Z","reason":"looks good"}],"startedAt":"2026-03-02T09:00:21.000Z","finishedAt":"2026-03-02T09:00:30.000Z"}],"author":"ci","warnings":[],"version":12,"startedAt":"2026-03-02T09:00:00.000Z","finishedAt":"2026-03-02T09:00:30.000Z"}');
insert into slipway_releases values ('waiting', 'checkout', 'running', '', 1772442060000, 7, '{"id":"waiting","service":"checkout","pipeline":"standard","status":"running","images":["ghcr.io/acme/checkout:1.4.3"],"reason":null,"stages":[{"name":"dev","status":"passed","apps":["argocd/checkout-dev"],"rollouts":["waiting.dev.1a2b3c4d"],"approvals":[],"previousImages":["ghcr.io/acme/checkout:1.4.1"],"startedAt":"2026-03-02T09:01:01.000Z","finishedAt":"2026-03-02T09:01:09.000Z"},{"name":"prod","apps":["argocd/checkout"],"approvalsNeeded":1,"production":true,"status":"awaiting-approval","rollouts":[],"approvals":[],"approveBy":"2026-03-09T09:01:09.000Z"}],"author":"ci","warnings":[],"version":7,"startedAt":"2026-03-02T09:01:00.000Z"}');
create index slipway_releases_by_time on slipway_releases (started_at, id);
create index slipway_releases_by_service on slipway_releases (service, started_at, id);
create index slipway_releases_by_status on slipway_releases (status, started_at, id);
create index slipway_releases_by_service_status on slipway_releases (service, status, started_at, id);
create table slipway_stages (service text not null, stage text not null, mark text not null, release_id text not null, started_at bigint not null, primary key (service, stage, mark));
insert into slipway_stages values ('checkout', 'dev', 'reached', 'waiting', 1772442060000);
insert into slipway_stages values ('checkout', 'dev', 'entered', 'waiting', 1772442060000);
insert into slipway_stages values ('checkout', 'dev', 'passed', 'waiting', 1772442060000);
insert into slipway_stages values ('checkout', 'prod', 'reached', 'shipped', 1772442000000);
insert into slipway_stages values ('checkout', 'prod', 'entered', 'shipped', 1772442000000);
insert into slipway_stages values ('checkout', 'prod', 'passed', 'shipped', 1772442000000);
