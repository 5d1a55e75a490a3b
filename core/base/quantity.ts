const SCALES: Record<string, number> = { n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };

/** A Kubernetes quantity, such as `250m`, `64Mi` or `1e9`. */
export function parseQuantity(text: string | undefined): number | undefined {
  const [, number, binary, decimal] =
    /^(\+?[\d.]+(?:[eE][-+]?\d+)?)(?:([KMGTPE])i|([numkMGTPE]))?$/.exec(text ?? '') ?? [];
  const scale = binary ? 1024 ** ('KMGTPE'.indexOf(binary) + 1) : decimal ? SCALES[decimal]! : 1;
  // Dividing keeps 700m at exactly 0.7.
  const value = scale < 1 ? Number(number) / Math.round(1 / scale) : Number(number) * scale;
  return Number.isFinite(value) ? value : undefined;
}

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
const rounded = (value: number): string => String(Number(value.toFixed(value < 100 ? 1 : 0)));

export function formatBytes(value: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  return `${rounded(value / 1024 ** power)} ${UNITS[power]}`;
}

/** As a manifest would write it: `250m`, `1.5`. */
export const formatCores = (value: number): string =>
  value < 0.9995 ? `${Math.round(value * 1000)}m` : String(Number(value.toFixed(2)));

export const formatPercent = (ratio: number): string => `${Math.round(ratio * 100)}%`;
