/** The package's errors, and the checks of what JavaScript would otherwise convert silently. */

export type ErrorKind =
  | "InvalidInput"
  | "InvalidOption"
  | "BudgetTooSmall"
  | "ResultTooLarge"
  | "NoDevice"
  | "DeviceFault";

/** Why a call failed. The message names the cause, and the engine stays usable. */
export class SimjoinError extends Error {
  override readonly name = "SimjoinError";

  constructor(
    message: string,
    readonly kind: ErrorKind,
    /** The input row at fault, if one is. */
    readonly row?: number,
  ) {
    super(message);
  }
}

/** Makes an error of the WebAssembly module one of the package's, and leaves any other as it is. */
export function translated(cause: unknown): unknown {
  if (cause instanceof SimjoinError || !(cause instanceof Error && "kind" in cause)) return cause;
  const { kind, row } = cause as Error & { kind: ErrorKind; row?: number };
  return new SimjoinError(cause.message, kind, row);
}

export function checkedNumber(value: number, name: string): number {
  if (typeof value !== "number") throw new TypeError(`${name} must be a number, not ${value}`);
  return value;
}

export function checkedWhole(value: number, name: string, least: number, end = 2 ** 32): number {
  if (!Number.isInteger(checkedNumber(value, name)) || value < least || value >= end) {
    throw new RangeError(
      `${name} must be a whole number from ${least} and below ${end}, not ${value}`,
    );
  }
  return value;
}

/** Ids or offsets, from any array of them. */
export function checkedIds(values: ArrayLike<number>, name: string): Uint32Array {
  if (values instanceof Uint32Array) return values;
  return Uint32Array.from(values, (value) => checkedWhole(value, `each of ${name}`, 0));
}

export function checkedFloats(values: ArrayLike<number>, name: string): Float64Array {
  if (values instanceof Float64Array) return values;
  return Float64Array.from(values, (value) => checkedNumber(value, `each of ${name}`));
}
