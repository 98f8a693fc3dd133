import type { ComponentChildren } from "preact";

interface WheelProps {
  ridges: number;
  /** The share of the ridges that are lit, from the top. */
  lit?: number;
  /** How many ridges it has been turned by. */
  clicks?: number;
  turning?: boolean;
  children?: ComponentChildren;
}

/** The knurled dial: a download lights its ridges, and each new version turns it by a click. */
export function Wheel({ ridges, lit = 1, clicks = 0, turning, children }: WheelProps) {
  const angles = Array.from({ length: ridges }, (_, index) => (360 * index) / ridges);
  return (
    <div class="wheel" data-turning={turning || undefined} aria-hidden="true">
      <svg viewBox="-50 -50 100 100" aria-hidden="true" style={{ rotate: `${(360 * clicks) / ridges}deg` }}>
        {angles.map((angle) => (
          <line key={angle} y1="-48" y2="-41" transform={`rotate(${angle})`} class={angle < 360 * lit ? "lit" : ""} />
        ))}
        <circle class="face" r="36" />
        <circle class="dimple" cy="-29.5" r="2.4" />
      </svg>
      <div class="wheel-centre">{children}</div>
    </div>
  );
}
