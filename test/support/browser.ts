import { type Browser, chromium } from 'playwright-core';
import { tool } from '../../dev/rig/tools.js';

export function launchBrowser(): Promise<Browser> {
  const offline = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];
  return chromium.launch({ executablePath: tool('chromium'), args: ['--disable-gpu', '--no-first-run', ...offline] });
}
