import { defineSearchAttributeKey } from '@temporalio/common';
import { upsertSearchAttributes } from '@temporalio/workflow';

/** Temporal refuses a search attribute over 2 KB. */
const MAX_INDEXED_IMAGES = 3;

interface Searchable {
  /** For a release, its service: rollouts and releases share the attributes, so that a namespace needs few. */
  app: string;
  status: string;
  phase: string;
  images: string[];
}

export function setSearchAttributes({ app, status, phase, images }: Searchable): void {
  upsertSearchAttributes([
    { key: defineSearchAttributeKey('SlipwayApp', 'KEYWORD'), value: app },
    { key: defineSearchAttributeKey('SlipwayStatus', 'KEYWORD'), value: status },
    { key: defineSearchAttributeKey('SlipwayPhase', 'KEYWORD'), value: phase },
    { key: defineSearchAttributeKey('SlipwayImages', 'KEYWORD_LIST'), value: images.slice(0, MAX_INDEXED_IMAGES) },
  ]);
}
