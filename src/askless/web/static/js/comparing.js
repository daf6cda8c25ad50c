// Comparisons. Their card is the first row's, with the `other` row's and the class `toward`.

import { number } from "./dom.js";

const rowNumber = ({ row }) => number(row + 1);

export const rowName = (card) =>
  card.other ? `Rows ${rowNumber(card)} and ${rowNumber(card.other)}` : `Row ${rowNumber(card)}`;

/** The answers to a comparison, in the order of their keys. */
export const VERDICTS = { first: "A", second: "B", tie: "Level" };

export const verdictInWords = (verdict) =>
  verdict === "tie" ? "level" : `${VERDICTS[verdict]} leans further`;
