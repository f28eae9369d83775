// Shows an action's form in the dialog, and sends it to the API. The dialog is outside what updates change.
const TIMEOUT_MS = 30_000;
const TOAST_MS = 8000;

const dialog = document.querySelector('dialog');
const toast = document.getElementById('toast');
/** The action whose form is open, and that form as the server sent it. */
let open;
let toastTimer;

function isStillOffered({ key, markup }) {
  const templates = document.querySelectorAll(`[data-action="${CSS.escape(key)}"]:not(.gone *) template`);
  return [...templates].some(({ innerHTML }) => innerHTML === markup);
}

function showToast(text) {
  toast.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ''), TOAST_MS);
}

function showProblem(...content) {
  const alert = dialog.querySelector('[role=alert]');
  alert.replaceChildren(...content);
  alert.hidden = false;
}

/** `crypto.randomUUID` exists only under HTTPS. */
function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return `page-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('')}`;
}

function openForm(action) {
  const template = action.querySelector('template');
  const loginUrl = document.getElementById('account')?.dataset.login;
  open = { key: action.dataset.action, markup: template.innerHTML, id: randomId(), loginUrl };
  dialog.replaceChildren(template.content.cloneNode(true));
  dialog.showModal();
}

function fieldsOf(form) {
  const { generated } = form.dataset;
  const fields = generated ? { [generated]: open.id } : {};
  for (const input of form.querySelectorAll('input')) {
    const { copies } = input.dataset;
    const ticked = input.checked && (copies ? form.elements[copies].value.trim() : true);
    const value = input.type === 'checkbox' ? ticked : input.value.trim();
    // The API refuses a required field that is blank. Left out, it could mean every app.
    if (!value && !input.required) continue;
    const [name, inner] = input.name.split('.');
    fields[name] = inner ? { ...fields[name], [inner]: value } : value;
  }
  return fields;
}

function call(method, path, fields) {
  const headers = { 'slipway-csrf': document.getElementById('account')?.dataset.csrf ?? '' };
  const request = { method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) };
  if (method === 'DELETE') return fetch(`${path}?${new URLSearchParams(fields)}`, request);
  return fetch(path, { ...request, body: fields && JSON.stringify(fields) });
}

function showSessionEnded() {
  const link = Object.assign(document.createElement('a'), { href: open.loginUrl, target: '_blank' });
  link.textContent = 'Sign in again in a new tab';
  showProblem('Your session has ended, and nothing was done. ', link, ', then confirm here once more.');
}

/** A form that was closed before its answer came has only the toast, and the dialog may hold another by then. */
function showFailure(form, text) {
  if (form.isConnected) showProblem(text);
  else showToast(`${form.querySelector('h2').textContent} ${text}`);
}

function outcomeOf({ dataset }, answer) {
  if (answer.removed === false) return 'It had been lifted already.';
  if ('needsRunning' in dataset && answer.status !== 'running')
    return `It had already ended as ${answer.status}, so this changed nothing.`;
  return dataset.done;
}

async function send(form, refresh) {
  const { method, path } = form.dataset;
  const fields = fieldsOf(form);
  // Another tab may have signed in since the last update.
  if (open.hasSessionEnded) await refresh();
  const response = await call(method, path, fields);
  const answer = await response.json();
  if (form.isConnected) {
    open.hasSessionEnded = response.status === 401;
    if (open.hasSessionEnded) return showSessionEnded();
  }
  if (!response.ok) return showFailure(form, answer.error);
  if (form.isConnected) {
    if ('opensRollout' in form.dataset) return location.assign(`?${new URLSearchParams({ rollout: answer.id })}`);
    dialog.close();
  }
  showToast(outcomeOf(form, answer));
  await refresh({ holdsRows: false });
}

async function submit(form, refresh) {
  if (form.ariaBusy === 'true') return;
  form.ariaBusy = 'true';
  try {
    await send(form, refresh);
  } catch {
    // Only the same form sends the same id again.
    const advice = form.isConnected ? 'It is safe to confirm again.' : 'Look before you try again.';
    showFailure(form, `slipway did not answer, so it may or may not have done this. ${advice}`);
  } finally {
    form.ariaBusy = 'false';
  }
}

async function signOut() {
  const response = await call('POST', 'auth/logout').catch(() => undefined);
  if (response?.ok) location.reload();
  else showToast('slipway did not answer, so you are still signed in.');
}

/** Call it after each update. The form stays as it was typed, but says so if the facts behind it are others now. */
export function warnIfOutdated() {
  if (!dialog.open || open.isOutdated || !document.getElementById('account')) return;
  if (dialog.querySelector('form').ariaBusy === 'true' || isStillOffered(open)) return;
  open.isOutdated = true;
  showProblem('Things have changed since you opened this. Go back and look before you confirm.');
}

export function enableActions(refresh) {
  document.addEventListener('click', ({ target }) => {
    const action = target.closest('[data-action] > button')?.parentElement;
    if (action) openForm(action);
    else if (target.closest('[data-close]')) dialog.close();
    else if (target.closest('#sign-out')) signOut();
  });
  dialog.addEventListener('submit', (event) => {
    event.preventDefault();
    submit(event.target, refresh);
  });
  dialog.addEventListener('close', () => dialog.open || dialog.replaceChildren());
}
