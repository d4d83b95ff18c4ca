// The one way to keep what is shown up to date.

import { fill, focusKeeper, h, pause } from "../dom.js";
import { failure } from "./faults.js";

const LEAST_MILLISECONDS = 3000;
// A costly question is asked less often.
const REST = 20;

/**
 * Draws what `load` gives, and again whenever that changes while it is on the page.
 * Call `refresh` on the result when the question itself has changed.
 */
export async function live(load, draw) {
  const [content, trouble] = [h(".stack"), h(".outcome")];
  let [drawn, latest, took] = ["", 0, 0];
  const look = async (isNewQuestion) => {
    const [turn, started] = [++latest, performance.now()];
    try {
      const data = await load();
      if (turn !== latest) return;
      fill(trouble);
      if (JSON.stringify(data) === drawn) return;
      const refocus = focusKeeper(content);
      drawn = JSON.stringify(data);
      fill(content, draw(data));
      refocus();
    } catch (error) {
      if (turn !== latest) return;
      if (isNewQuestion) {
        drawn = "";
        fill(content);
      }
      fill(trouble, failure(drawn ? new Error(`This may be out of date. ${error.message}`) : error));
    } finally {
      took = performance.now() - started;
    }
  };
  const shown = Object.assign(h(".stack", trouble, content), { refresh: () => look(true) });
  const keepLooking = async () => {
    await pause(Math.max(LEAST_MILLISECONDS, REST * took));
    if (!shown.isConnected) return;
    if (!document.hidden) await look(false);
    keepLooking();
  };
  await look(true);
  keepLooking();
  return shown;
}
