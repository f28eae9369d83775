-- A dump of a format 1 ledger. Every release must read it, so never edit it: add a dump of the new format.
CREATE TABLE public.slipway_format (
    version integer NOT NULL
);
CREATE TABLE public.slipway_locks (
    app text NOT NULL COLLATE pg_catalog."C",
    lock text NOT NULL
);
CREATE TABLE public.slipway_rollouts (
    id text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    started_at bigint NOT NULL,
    steps integer NOT NULL,
    stopping integer NOT NULL,
    result text NOT NULL
);
INSERT INTO public.slipway_format VALUES (1);
INSERT INTO public.slipway_locks VALUES ('*', '{"reason":"incident","by":"ops","since":"2026-03-02T09:00:00.000Z"}');
INSERT INTO public.slipway_locks VALUES ('argocd/checkout', '{"app":"argocd/checkout","reason":"stocktaking","by":"ops","since":"2026-03-02T09:00:00.000Z","until":"2026-03-02T10:00:00.000Z"}');
INSERT INTO public.slipway_rollouts VALUES ('good', 'argocd/checkout', 'deploy', 'deployed', '', 1772442000000, 2, 0, '{"id":"good","app":"argocd/checkout","kind":"deploy","status":"deployed","phase":"done","images":["ghcr.io/acme/checkout:1.4.2"],"previousImages":["ghcr.io/acme/checkout:1.4.1"],"warnings":[],"timeline":[{"phase":"queued","at":"2026-03-02T09:00:00.000Z"},{"phase":"done","at":"2026-03-02T09:00:05.000Z"}],"startedAt":"2026-03-02T09:00:00.000Z","commit":"3f1c2a9d8e7b6a5f4c3d2e1f0a9b8c7d6e5f4a3b","finishedAt":"2026-03-02T09:00:05.000Z"}');
INSERT INTO public.slipway_rollouts VALUES ('bad', 'argocd/checkout', 'deploy', 'failed', 'crash-loop', 1772442010000, 2, 0, '{"id":"bad","app":"argocd/checkout","kind":"deploy","status":"failed","phase":"done","images":["ghcr.io/acme/checkout:1.4.2"],"previousImages":[],"warnings":[],"timeline":[{"phase":"queued","at":"2026-03-02T09:00:10.000Z"},{"phase":"done","at":"2026-03-02T09:00:15.000Z"}],"startedAt":"2026-03-02T09:00:10.000Z","author":"Zo\u00eb \ud83d\ude80","reason":{"code":"crash-loop","message":"app restarted 3 times.","evidence":[{"pod":"checkout-1","container":"app","restarts":3,"exitCode":1,"stage":"before-health-check-timeout","logs":["panic\u0000"]}]},"finishedAt":"2026-03-02T09:00:15.000Z"}');
INSERT INTO public.slipway_rollouts VALUES ('unserved', 'argocd/checkout', 'deploy', 'aborted', 'no-worker', 1772442020000, 2, 0, '{"id":"unserved","app":"argocd/checkout","kind":"deploy","status":"aborted","phase":"done","images":["ghcr.io/acme/checkout:1.4.2"],"previousImages":[],"warnings":[],"timeline":[{"phase":"queued","at":"2026-03-02T09:00:20.000Z"},{"phase":"done","at":"2026-03-02T09:01:21.000Z"}],"startedAt":"2026-03-02T09:00:20.000Z","reason":{"code":"no-worker","message":"No worker took it."},"finishedAt":"2026-03-02T09:01:21.000Z"}');
INSERT INTO public.slipway_rollouts VALUES ('stopped', 'argocd/checkout', 'deploy', 'running', '', 1772442030000, 2, 1, '{"id":"stopped","app":"argocd/checkout","kind":"deploy","status":"running","phase":"verifying","images":["ghcr.io/acme/checkout:1.4.2"],"previousImages":[],"warnings":[],"timeline":[{"phase":"queued","at":"2026-03-02T09:00:30.000Z"},{"phase":"verifying","at":"2026-03-02T09:00:31.000Z"}],"startedAt":"2026-03-02T09:00:30.000Z"}');
ALTER TABLE ONLY public.slipway_format
    ADD CONSTRAINT slipway_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.slipway_locks
    ADD CONSTRAINT slipway_locks_pkey PRIMARY KEY (app);
ALTER TABLE ONLY public.slipway_rollouts
    ADD CONSTRAINT slipway_rollouts_pkey PRIMARY KEY (id);
CREATE INDEX slipway_rollouts_by_app ON public.slipway_rollouts USING btree (app, started_at, id);
CREATE INDEX slipway_rollouts_by_app_status ON public.slipway_rollouts USING btree (app, status, kind, started_at, id, code);
CREATE INDEX slipway_rollouts_by_status ON public.slipway_rollouts USING btree (status, kind, started_at, id, code);
CREATE INDEX slipway_rollouts_by_time ON public.slipway_rollouts USING btree (started_at, id);
