/** Tables, from a CSV file and into one. */

import Papa from "papaparse";

export interface Table {
  names: string[];
  rows: string[][];
}

/** A spreadsheet runs a cell that starts so, unless it is a negative number. */
const FORMULA = /^(?!-\d*\.?\d+$)(\s*[=+\-@]|[\t\r])/;
/** The rows that are written as one piece of a file. */
const ROWS_A_PIECE = 10_000;

export function readTable(bytes: ArrayBuffer): Table {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not text in UTF-8. Save it as “CSV UTF-8”.");
  }
  if (text.includes("\0")) throw new Error("it is not plain text. Save it as “CSV UTF-8”.");
  const { data, errors } = Papa.parse<string[]>(text, { skipEmptyLines: "greedy" });
  // A table of one column has no delimiter to find.
  const fault = errors.find(({ type }) => type !== "Delimiter");
  if (fault) throw new Error(`${fault.message}, near row ${fault.row}.`);
  const [names, ...rows] = data;
  if (!names || rows.length === 0) throw new Error("it needs a header, and rows below that.");
  const ragged = rows.findIndex((row) => row.length !== names.length);
  if (ragged >= 0) {
    throw new Error(
      `row ${ragged + 1} below the header has ${rows[ragged]?.length} cells, and the header has ${names.length}.`,
    );
  }
  return { names, rows };
}

/** The numbers in these columns, row after row. */
export function numbersOf({ names, rows }: Table, columns: number[]): Float64Array {
  const numbers = new Float64Array(rows.length * columns.length);
  rows.forEach((cells, row) => {
    columns.forEach((column, axis) => {
      const cell = cells[column]?.trim() ?? "";
      if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(cell)) {
        throw new Error(
          `Row ${row + 1} has “${cell}” under ${names[column]}, and this measure needs a number with a decimal point.`,
        );
      }
      numbers[row * columns.length + axis] = Number(cell);
    });
  });
  return numbers;
}

/** Each row's cells in these columns as one text, in lower case; or null if all of them are empty. */
export function textsOf({ rows }: Table, columns: number[]): (string | null)[] {
  return rows.map((cells) => {
    const parts = columns.map((column) => cells[column]?.trim()).filter(Boolean);
    return parts.join(" ").toLowerCase().normalize() || null;
  });
}

/** A table whose rows are made when they are needed. */
export interface Sheet {
  names: string[];
  length: number;
  row(at: number): string[];
}

export function rowsOf(sheet: Sheet, start: number, count: number): string[][] {
  return Array.from({ length: Math.min(count, sheet.length - start) }, (_, at) =>
    sheet.row(start + at),
  );
}

export function toCsv(sheet: Sheet): Blob {
  const piece = (rows: string[][]): Blob =>
    new Blob([Papa.unparse(rows, { escapeFormulae: FORMULA }), "\r\n"]);
  // The byte-order mark tells a spreadsheet that this is UTF-8.
  const pieces = [new Blob(["\ufeff"]), piece([sheet.names])];
  for (let start = 0; start < sheet.length; start += ROWS_A_PIECE) {
    pieces.push(piece(rowsOf(sheet, start, ROWS_A_PIECE)));
  }
  return new Blob(pieces, { type: "text/csv" });
}
