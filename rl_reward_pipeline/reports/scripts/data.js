// What the page was written with, and its parts, each loaded when it is first needed.
//
// Runs and labels come from `backend`, which the static report and the viewer each define:
//   findRuns(query, count, finish)
//                             {rows, found, total, outcome, searched}; `searched` is below 1 while it goes on
//   openRun(id)               {run, details, others, labels}, or null
//   setLabel(id, step, label) null removes it; gives {before, now}, since a file may still label the step
//   listLabels()              {rows, count}
//   nextToLabel(passed)       a run's id that is not among those passed, or null
//   start()

const report = JSON.parse(document.getElementById("data").textContent);
const loading = new Map();

function load(part) {
  if (!loading.has(part)) {
    loading.set(part, new Promise((resolve, reject) => {
      const script = document.createElement("script");
      script.onload = () => resolve(script.content);
      script.onerror = () => reject(new Error(
        "Part of this report is missing. If it was written again, reload this page; " +
        "if it was copied, copy the report_files folder with it.",
      ));
      script.src = part;
      document.head.append(script);
    }));
  }
  return loading.get(part);
}

/** Whether the browser allowed it. */
function withStorage(action) {
  try {
    action();
    return true;
  } catch (error) {
    if (error instanceof DOMException) return false;
    throw error;
  }
}

/** What this tab remembers across a reload; where storage is refused, until one. */
const memory = { back: null, places: {}, passed: [], undo: [] };
const MEMORY_KEY = `rl-reward ${new URL(".", location).pathname}`;
withStorage(() => Object.assign(memory, JSON.parse(sessionStorage.getItem(MEMORY_KEY))));
addEventListener("pagehide", () => withStorage(() => sessionStorage.setItem(MEMORY_KEY, JSON.stringify(memory))));
