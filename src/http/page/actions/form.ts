// A button, and the form that confirms it. assets/actions.js shows the form and sends it to the native API.
import { MAX_TEXT } from '../../../domain/common/validation.js';
import { type Content, html, type Html } from '../html.js';

export interface Action {
  /** Names the action throughout the page, so that an update never gives its button another meaning. */
  key: string;
  /** On the button that opens the form. */
  label: string;
  title: Content;
  /** What will happen. */
  body: Content;
  /** On the button that does it. */
  confirm: string;
  /** What the page says once the API has accepted it. */
  done: string;
  emphasis?: 'primary' | 'danger';
  method: 'POST' | 'DELETE';
  /** Below `api/v1/`. */
  path: string;
  /** A dot in a field's name makes an object. */
  fixed?: Record<string, string | undefined>;
  /** Before the reason. */
  inputs?: Content;
  /** After it. */
  options?: Content;
  reasonField?: string;
  /** Gets one random value for all tries of the form, so that a second try does not act twice. */
  generatedField?: string;
  /** The answer is a new rollout, whose view is opened. */
  opensRollout?: true;
  /** It does nothing unless the answer's status is `running`. */
  needsRunning?: true;
}

export function textInput(name: string, label: string, { value = '', hint = '', isRequired = true } = {}): Html {
  return html`<label
    >${label}
    <input
      name="${name}"
      value="${value}"
      maxlength="${MAX_TEXT}"
      placeholder="${hint}"
      ${isRequired && html`required`}
    />
  </label>`;
}

/** Sends `true`, or the value of the field that `copies` names. */
export function checkbox(name: string, label: string, copies?: string): Html {
  return html`<label class="check"><input type="checkbox" name="${name}" data-copies="${copies}" /> ${label}</label>`;
}

export function actionButton(action: Action): Html {
  const { key, label, title, body, confirm, done, emphasis, method, path, fixed = {}, generatedField } = action;
  const hidden = Object.entries(fixed).map(
    ([name, value]) => value !== undefined && html`<input type="hidden" name="${name}" value="${value}" />`,
  );
  return html`<span data-action="${key}">
    <button type="button" class="${emphasis}" aria-haspopup="dialog">${label}…</button>
    <template>
      <form
        autocomplete="off"
        data-method="${method}"
        data-path="api/v1/${path}"
        data-done="${done}"
        data-generated="${generatedField}"
        ${action.opensRollout && html`data-opens-rollout`}
        ${action.needsRunning && html`data-needs-running`}
      >
        <h2 id="dialog-title">${title}</h2>
        <div>${body}</div>
        ${hidden} ${action.inputs}
        ${textInput(action.reasonField ?? 'reason', 'Reason', { hint: 'For the audit trail' })} ${action.options}
        <p class="notice bad" role="alert" hidden></p>
        <div class="tools">
          <button type="button" data-close>Back</button>
          <button class="${emphasis ?? 'primary'} solid">${confirm}</button>
        </div>
      </form>
    </template>
  </span>`;
}
