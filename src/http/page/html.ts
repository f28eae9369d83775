/** Markup that is safe to send. Only the `html` tag makes it. */
class Html {
  constructor(readonly markup: string) {}
}
export type { Html };

export type Content = Html | string | number | false | null | undefined | Content[];

function markupOf(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(markupOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return String(content).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Everything put into the template stays text, in an element or a quoted attribute, unless it is `html` itself. */
export function html(template: TemplateStringsArray, ...contents: Content[]): Html {
  return new Html(template.map((markup, index) => markup.replace(/\n\s+/g, '\n') + markupOf(contents[index])).join(''));
}
