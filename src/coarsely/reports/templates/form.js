// Scores one case by a card. A value is read as `coarsely score` reads it, or not at all.
const card = JSON.parse(form.dataset.card);
const DAY = 86400000;

class Unclear extends Error {}

// Of the two ways to read a text, take the only possible one, or else that of the training file.
function settle(readings, way, advice) {
  const possible = new Set(Object.values(readings).filter((value) => !Number.isNaN(value)));
  if (possible.size === 1) return [...possible][0];
  if (possible.size === 2 && way) return readings[way];
  throw new Unclear(advice);
}

function readNumber(text, unit) {
  const parts = text.replaceAll("\u2212", "-").replace(/\s/g, " ").match(
    /^(\()?([-+])?([^\d\s.,+-]*) ?(-)?([.,]?\d(?:[\d.,' ]*[\d.,])?)(?:e([-+]?\d{1,3}))? ?([^()]*)(\))?$/i);
  if (!parts || !parts[1] !== !parts[8]) throw new Unclear("Not a number");
  const [, open, sign, before, inner, digits, exponent, after] = parts, given = before + after;
  if (given && given !== unit) throw new Unclear(unit ? `Give it in ${unit}` : "Give a bare number");
  if (unit === "%" && !given) throw new Unclear("Add the % sign");
  const power = Number(exponent ?? 0) - (given === "%" ? 2 : 0);
  const reading = (mark, other) => {
    const form = RegExp(`^(\\d*|[1-9]\\d{0,2}([${other}' ]\\d{3})+)([${mark}]\\d*)?$`);
    const plain = digits.replace(RegExp(`[${other}' ]`, "g"), "").replace(mark, ".");
    return form.test(digits) ? Number(`${plain}e${power}`) : NaN;
  };
  const dotted = !digits.includes(",") && card.separator !== ";";
  const way = /[$£]/.test(before) && digits.includes(",") ? "point" : card.decimal ?? (dotted && "point");
  const size = settle({ point: reading(".", ","), comma: reading(",", ".") }, way, "Write it like 1234.5");
  return open || inner || sign === "-" ? -size : size;
}

function readDate(text) {
  const advice = "Write it like 2025-03-14 09:30";
  const parts = text.match(/^(\d{1,4})([-/.])(\d\d?)\2(\d{1,4})(?:[T ](\d\d?):(\d\d)(?::(\d\d))?)?$/);
  if (!parts) throw new Unclear(advice);
  const [, first, mark, second, third, hour = 0, minute = 0, seconds = 0] = parts;
  const days = (year, month, day) => {
    const moment = new Date(Date.UTC(year, month - 1, day, hour, minute, seconds));
    const exists = moment.getUTCMonth() === month - 1 && hour < 24 && minute < 60 && seconds < 60;
    return exists && year >= 1000 && day <= 31 ? moment / DAY : NaN;
  };
  if (first.length === 4) return settle({ ymd: days(first, second, third) }, null, advice);
  const mdy = mark === "." ? NaN : days(third, first, second);
  return settle({ dmy: days(third, second, first), mdy }, card.dates, advice);
}

// Returns the value, which is null if it is missing, and how to say it back.
function read(input, { kind, unit, choices }) {
  if (choices.length) return [choices[input.selectedIndex - 1]?.[1] ?? null, ""];
  const text = input.value.trim();
  if (!text) return [null, ""];
  if (card.gaps.includes(text.toLowerCase()) || card.missing.includes(text)) return [null, "missing"];
  if (kind === "date") {
    const days = readDate(text), timeStyle = days % 1 ? "medium" : undefined;
    const style = { dateStyle: "long", timeStyle, timeZone: "UTC" };
    return [days, new Date(Math.round(days * DAY)).toLocaleString("en-GB", style)];
  }
  const value = readNumber(text, unit);
  const isCode = card.missing.some((code) => code && Number(code) === value);
  return isCode ? [null, "missing"] : [value, `${value}` === text ? "" : `${value}`];
}

function holds({ test, at_least, below, but_not, values, levels }, value) {
  if (value === null || test === "missing") return value === null && test === "missing";
  if (test === "equals") return values.map(Number).includes(value);
  if (test !== "interval") return levels.includes(value) === (test === "in");
  const inside = (at_least === null || value >= at_least) && (below === null || value < below);
  return inside && !but_not.map(Number).includes(value);
}

function total() {
  const values = [...form.querySelectorAll(".field")].map((input, j) => {
    let value, note, problem = "";
    try {
      [value, note] = read(input, card.fields[j]);
      const isRefused = card.refused.some((one) => one.field === j && holds(one, value));
      if (isRefused) throw new Unclear(value === null ? "Needed" : "Training never saw this");
    } catch (error) {
      if (!(error instanceof Unclear)) throw error;
      problem = error.message;
    }
    input.setCustomValidity(problem);
    input.parentNode.querySelector(".reading").textContent = problem || (note && `Read as ${note}`);
    return problem ? undefined : value;
  });
  const clear = !values.includes(undefined);
  const met = card.rules.map(([all]) => clear && all.every((one) => holds(one, values[one.field])));
  const sum = clear ? card.rules.reduce((sum, [, points], i) => sum + met[i] * points, card.offset) : NaN;
  for (const row of document.querySelectorAll("[data-rule]")) {
    row.classList.toggle("met", met[row.dataset.rule]);
  }
  for (const cell of document.querySelectorAll("[data-total]")) {
    cell.classList.toggle("met", Number(cell.dataset.total) === sum);
  }
  return sum;
}
