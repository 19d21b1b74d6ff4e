// Accepting and rejecting spotted words. The service keeps each verdict and reorders the rest.

import { complain, respond, withJson } from "./api.js";
import { button, byId } from "./dom.js";
import { nameOf } from "./hits.js";

/**
 * Records a verdict, or takes it back, and offers to undo that.
 * @param {Hit} hit
 * @param {Verdict | null} verdict
 */
export async function judge(hit, verdict) {
  const { query, id, box, verdict: before = null } = hit;
  await respond("spot/verdicts", withJson("PUT", { query, id, box, verdict }));
  hit.verdict = verdict;
  const undo = () => judge(hit, before).catch((error) => complain(byId("problem"), error, undo));
  byId("undo").replaceChildren(
    `The word in ${nameOf(hit)} is ${verdict ?? "undecided"}. `,
    button("Undo", undo),
  );
  dispatchEvent(new Event("verdict"));
}

/**
 * Returns the two buttons. Pressing the one that is down takes the verdict back.
 * @param {Hit} hit
 * @param {(verdict: Verdict | null) => unknown} decide
 */
export function verdictButtons(hit, decide) {
  /** @type {[Verdict, string][]} */
  const choices = [
    ["accepted", "Accept"],
    ["rejected", "Reject"],
  ];
  return choices.map(([verdict, label]) => {
    const down = hit.verdict === verdict;
    return button(label, () => decide(down ? null : verdict), {
      class: verdict,
      "aria-pressed": String(down),
    });
  });
}
