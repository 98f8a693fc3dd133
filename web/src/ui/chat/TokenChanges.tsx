import type { TokenChange } from "thumbwheel";

/** The change in log-prob that gets the full tint, unless the reply has a larger one. */
const STRONG = 0.1;
/** Below this share of the full tint a token is left unmarked, so that the large changes stand out. */
const NOTICEABLE = 0.15;

export function TokenChanges({ tokens }: { tokens: readonly TokenChange[] }) {
  const scale = Math.max(STRONG, ...tokens.map(({ change }) => Math.abs(change)));
  return (
    <p class="tokens">
      {tokens.map((token, index) => (
        <Token key={index} token={token} scale={scale} isLast={index === tokens.length - 1} />
      ))}
    </p>
  );
}

function Token({ token: { text, change }, scale, isLast }: { token: TokenChange; scale: number; isLast: boolean }) {
  const strength = Math.abs(change) / scale;
  if (strength < NOTICEABLE) return <>{text}</>;
  const Mark = change > 0 ? "ins" : "del";
  // Line breaks and the end token have no glyph, and they are where lists and brevity are learnt.
  const sign = text.includes("\n") && !text.trim() ? "↵" : isLast && !text ? "end" : undefined;
  const marked = sign ? "" : text.trimStart() || text;
  return (
    <>
      {!sign && text.slice(0, -marked.length)}
      <Mark title={`Probability × ${Math.exp(change).toFixed(2)}`} data-sign={sign} style={{ "--strength": strength }}>
        {marked}
      </Mark>
      {sign && text}
    </>
  );
}

export function TokenLegend({ tokens }: { tokens: readonly TokenChange[] }) {
  if (tokens.every(({ change }) => Math.abs(change) < STRONG * NOTICEABLE)) return <>: these tokens barely moved</>;
  return (
    <span
      class="tokens legend"
      title="What this reaction did to each token. A stronger tint is a bigger change; the smallest are unmarked."
    >
      : <ins>more likely</ins>, <del>less likely</del>
    </span>
  );
}
