import type { ArgoCd, ArgoConnections, Unsubscribe } from './types.js';

/** Calls `attach` for each Argo CD, now and as they are added or connect anew, and undoes that as they go. */
export function forEachConnection(connections: ArgoConnections, attach: (argo: ArgoCd) => Unsubscribe): Unsubscribe {
  const attached = new Map<ArgoCd, Unsubscribe>();
  function attachTo(wanted: ArgoCd[]): void {
    for (const [argo, detach] of attached) {
      if (wanted.includes(argo)) continue;
      attached.delete(argo);
      detach();
    }
    for (const argo of wanted) if (!attached.has(argo)) attached.set(argo, attach(argo));
  }
  attachTo(connections.all());
  const stopListening = connections.onChange(() => attachTo(connections.all()));
  return () => {
    stopListening();
    attachTo([]);
  };
}
