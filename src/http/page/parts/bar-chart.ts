// A bar chart in SVG. Widths are percentages and there is no viewBox, so it fits any screen and its text keeps its size.
import { html, type Html } from '../html.js';

const TOP = 20;
const BASELINE = 120;
const HEIGHT = 140;
/** A zero shows as a sliver, which tells it from no sample. */
const MIN_BAR_HEIGHT = 2;
const BAR_SHARE = 0.76;

export interface Bar {
  label: string;
  /** Null where there is no sample. */
  value: number | null;
  /** How much of `value` is drawn in the colour of failure. */
  failed?: number;
}

interface Chart {
  title: string;
  bars: Bar[];
  format(value: number): string;
}

export function barChart({ title, bars, format }: Chart): Html {
  const max = Math.max(0, ...bars.map(({ value }) => value ?? 0));
  const slot = 100 / bars.length;

  function rect(index: number, value: number, style: string): Html {
    const height = Math.max(MIN_BAR_HEIGHT, Math.round((value / (max || 1)) * (BASELINE - TOP)));
    const [x, width] = [(index + (1 - BAR_SHARE) / 2) * slot, slot * BAR_SHARE].map((share) => `${share.toFixed(2)}%`);
    return html`<rect class="${style}" x="${x}" y="${BASELINE - height}" width="${width}" height="${height}" rx="1" />`;
  }

  const shapes = bars.map(
    ({ label, value, failed }, index) =>
      value !== null &&
      html`<g>
        <title>${label}: ${format(value)}</title>
        ${rect(index, value, value > 0 ? 'busy' : 'plain')} ${Boolean(failed) && rect(index, failed ?? 0, 'bad')}
      </g>`,
  );
  const hasSamples = bars.some(({ value }) => value !== null);
  return html`<svg class="chart" width="100%" height="${HEIGHT}" role="img" aria-label="${title}">
    <line class="grid" x2="100%" y1="${TOP}" y2="${TOP}" />
    <line x2="100%" y1="${BASELINE}" y2="${BASELINE}" />
    <text y="${TOP - 6}">${hasSamples ? format(max) : 'No sample'}</text>
    ${shapes}
    <text y="${HEIGHT - 4}">${bars[0]?.label}</text>
    <text x="100%" y="${HEIGHT - 4}" text-anchor="end">${bars.at(-1)?.label}</text>
  </svg>`;
}
