/** Model text as Markdown. It can make no request and no link, and HTML in it stays text. */

import DOMPurify from "dompurify";
import { Marked } from "marked";
import { useMemo } from "preact/hooks";

const ALLOWED = {
  ALLOWED_TAGS: "p br hr strong em del code pre blockquote ul ol li table thead tbody tr th td".split(" "),
  ALLOWED_ATTR: ["start"],
  ALLOW_DATA_ATTR: false,
  ALLOW_ARIA_ATTR: false,
};

const asText = ({ raw }: { raw: string }) => raw.replace(/[&<>]/g, (letter) => `&#${letter.charCodeAt(0)};`);

const markdown = new Marked({
  breaks: true,
  // With underlined headings on, a line would flash bold as the dash of a list streams in below it.
  tokenizer: { lheading: () => undefined, html: () => undefined, tag: () => undefined, def: () => undefined },
  renderer: {
    link: asText,
    image: asText,
    checkbox: asText,
    // A reply's headings are no part of the page's outline.
    heading({ tokens }) {
      return `<p><strong>${this.parser.parseInline(tokens)}</strong></p>`;
    },
  },
});

export function Markdown({ text }: { text: string }) {
  const html = useMemo(() => DOMPurify.sanitize(markdown.parse(text, { async: false }), ALLOWED), [text]);
  return <div class="prose" dangerouslySetInnerHTML={{ __html: html }} />;
}
