export function megabytes(bytes: number): string {
  return `${Math.round(bytes / 1e6).toLocaleString("en")} MB`;
}

export function count(amount: number, noun: string): string {
  return `${amount} ${noun}${amount === 1 ? "" : "s"}`;
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** Short, with a true minus sign. */
export function figure(value: number): string {
  const maximumSignificantDigits = Math.abs(value) < 100 ? 2 : 3;
  return (Math.round(value * 1e4) / 1e4 || 0).toLocaleString("en", { maximumSignificantDigits }).replace("-", "−");
}
