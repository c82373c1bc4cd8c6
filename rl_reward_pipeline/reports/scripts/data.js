// The report's parts, each loaded when it is first needed.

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

const loadRuns = () => load(report.parts.runs);
const loadDetails = async (run) => (await load(run.part))[run.place];
