// Numbers as people read them.

/** Stands where there is no figure. */
export const none = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** @param {number} value 1,234,567 */
export const count = (value) => whole.format(value);

/**
 * "1 launch", "2 launches"
 * @param {number} value
 * @param {string} one
 */
export const counted = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/** @param {number} value 1.5 MiB */
export function bytes(value) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let unit = 0;
  for (; value >= 1024 && unit + 1 < units.length; ++unit) value /= 1024;
  return `${value.toFixed(unit === 0 || Number.isInteger(value) ? 0 : 1)} ${units[unit]}`;
}

/** @param {number} value 12.3 ms */
export function seconds(value) {
  if (value >= 0.9995 || value === 0) return `${threeDigits.format(value)} s`;
  if (value >= 0.9995e-3) return `${threeDigits.format(value * 1e3)} ms`;
  if (value >= 0.9995e-6) return `${threeDigits.format(value * 1e6)} µs`;
  return value < 1e-9 ? "< 1 ns" : `${threeDigits.format(value * 1e9)} ns`;
}

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} value 4.0 */
export const decimal = (value) => value.toFixed(1);

/**
 * Null if there is nothing to divide by.
 * @param {number} part
 * @param {number} all
 */
export const ratio = (part, all) => (all > 0 ? part / all : null);

/**
 * @param {number | null | undefined} value
 * @param {(value: number) => string} format
 */
export const maybe = (value, format) => (typeof value === "number" ? format(value) : none);

/** @param {Place} place "gemm.cl:12", without the folder */
export const place = ({ file, line }) => `${file.slice(file.lastIndexOf("/") + 1)}:${line}`;

/** @param {number} value 0.0123 */
export const significant = (value) => threeDigits.format(value);
